// A comparator that reaches its call through two functions.
function sink(items, at, before) {
  while (at > 0 && before(items[at], items[at - 1])) {
    item = items[at];
    items[at] = items[at - 1];
    items[at - 1] = item;
    at = at - 1;
  }
}

function sort(items, size, before) {
  sink(items, 1, before);
  at = 2;
  while (at < size) {
    sink(items, at, before);
    at = at + 1;
  }
}

function ascending(a, b) { return a < b; }
function descending(a, b) { return a > b; }
function byPrice(a, b) { return a.price < b.price; }
function byStock(a, b) { return a.stock < b.stock; }

function round() {
  numbers = new();
  products = new();
  i = 0;
  while (i < 20) {
    numbers[i] = i * 7 - i * 7 / 20 * 20;
    product = new();
    product.price = numbers[i];
    product.stock = 20 - numbers[i];
    products[i] = product;
    i = i + 1;
  }
  sort(numbers, 20, ascending);
  sort(numbers, 20, descending);
  sort(products, 20, byPrice);
  sort(products, 20, byStock);
  return numbers[0] + products[0].price;
}
