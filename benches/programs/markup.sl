// Building and comparing strings: render a page after each edit, and count the real changes.
function mod(a, b) { return a - a / b * b; }
function tag(name, content) { return "<" + name + ">" + content + "</" + name + ">"; }

function status(stock) {
  if (stock == 0) {
    return "sold out";
  }
  if (stock < 4) {
    return "only " + stock + " left";
  }
  return "in stock";
}

function render(stocks, size) {
  rows = "";
  i = 0;
  while (i < size) {
    rows = rows + tag("tr", tag("td", "item " + i) + tag("td", status(stocks[i])));
    i = i + 1;
  }
  return tag("table", rows);
}

function main() {
  size = 30;
  stocks = new();
  i = 0;
  while (i < size) {
    stocks[i] = i;
    i = i + 1;
  }
  seed = 9;
  shown = "";
  changes = 0;
  edit = 0;
  while (edit < 40000) {
    seed = mod(seed * 48271, 2147483647);
    stocks[mod(seed, size)] = mod(seed / size, 12);
    page = render(stocks, size);
    if (page != shown) {
      shown = page;
      changes = changes + 1;
    }
    edit = edit + 1;
  }
  println(changes);
  println(shown);
}
