// Rows that grow while they are the newest cell, or not, and are read through a second name.
// Each holds numbers but for one object, which the collector must find wherever it is.
function row(length, place, interrupts) {
  cells = new();
  holder = new();
  holder.cells = cells;
  other = new();
  other.value = place;
  i = 0;
  while (i < length) {
    cells[i] = i;
    if (holder.cells[i] != i) { println("lost " + i); }
    if (i == interrupts) { holder.extra = new(); }
    i = i + 1;
  }
  cells[place] = other;
  return cells;
}

function main() {
  rows = new();
  place = 0;
  while (place < 300) {
    rows[place] = row(300 + place * 2, place, place * 5);
    place = place + 1;
  }
  places = 0;
  lasts = 0;
  while (place > 0) {
    place = place - 1;
    places = places + rows[place][place].value;
    lasts = lasts + rows[place][299 + place * 2];
  }
  println(places);
  println(lasts);
}
