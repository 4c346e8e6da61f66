// Two functions that many sites share, each site with its own callback.
function map(items, size, f) {
  mapped = new();
  i = 0;
  while (i < size) {
    mapped[i] = f(items[i]);
    i = i + 1;
  }
  return mapped;
}

function fold(items, size, total, f) {
  i = 0;
  while (i < size) {
    total = f(total, items[i]);
    i = i + 1;
  }
  return total;
}

function twice(x) { return x * 2; }
function square(x) { return x * x; }
function half(x) { return x / 2; }
function sum(total, x) { return total + x; }
function tally(total, x) { return total + 1; }

function round() {
  numbers = new();
  i = 0;
  while (i < 100) {
    numbers[i] = i;
    i = i + 1;
  }
  total = fold(map(numbers, 100, twice), 100, 0, sum);
  total = fold(map(numbers, 100, square), 100, total, tally);
  return fold(map(numbers, 100, half), 100, total, sum);
}
