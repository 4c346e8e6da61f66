// Something to inspect: `fold` is cloned for its callers, but
// `weight` meets objects of many shapes through a single site.
function fold(n, step, total) {
  i = 0;
  while (i < n) {
    total = step(total, i);
    i = i + 1;
  }
  return total;
}

function add(a, b) { return a + b; }
function larger(a, b) { if (a < b) { return b; } return a; }
function weight(item) { return item.grams * 2; }

function parcel(n) {
  item = new();
  item["tag" + n] = n;
  item.grams = n;
  return item;
}

function main() {
  parcels = new();
  n = 0;
  while (n < 20) { parcels[n] = parcel(n); n = n + 1; }
  sum = 0;
  while (n < 2000000) {
    sum = sum + fold(10, add, 0) + fold(10, larger, 0);
    sum = sum + weight(parcels[n - n / 20 * 20]);
    if (n > 1500000) { label = fold(2, add, "#"); }
    n = n + 1;
  }
  return sum;
}
