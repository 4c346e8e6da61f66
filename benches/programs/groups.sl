// Many small dictionaries with computed keys: a pivot table that counts sales by shop and colour.
function mod(a, b) { return a - a / b * b; }

function emptyTable(shops, colours) {
  table = new();
  shop = 0;
  while (shop < shops) {
    counts = new();
    colour = 0;
    while (colour < colours) {
      counts["colour" + colour] = 0;
      colour = colour + 1;
    }
    table["shop" + shop] = counts;
    shop = shop + 1;
  }
  return table;
}

function main() {
  seed = 5;
  total = 0;
  day = 0;
  while (day < 300) {
    table = emptyTable(300, 8);
    sale = 0;
    while (sale < 5000) {
      seed = mod(seed * 48271, 2147483647);
      counts = table["shop" + mod(seed, 300)];
      colour = "colour" + mod(seed / 300, 8);
      counts[colour] = counts[colour] + 1;
      total = total + counts[colour];
      sale = sale + 1;
    }
    day = day + 1;
  }
  println(total);
}
