// Each copy of a dot product is compiled for small elements, and then meets large or negative ones.
function filled(size) {
  row = new();
  i = 0;
  while (i < size) {
    row[i] = i;
    i = i + 1;
  }
  return row;
}

function check(left, right) {
  defineFunction("function dot(a, b, n) { s = 0; i = 0; while (i < n) { s = s + a[i] * b[i]; i = i + 1; } return s; }");
  a = filled(20);
  b = filled(20);
  i = 0;
  while (i < 400) {
    dot(a, b, 20);
    i = i + 1;
  }
  i = 10;
  while (i < 20) {
    a[i] = left;
    b[i] = right;
    i = i + 1;
  }
  println(dot(a, b, 20) + " " + dot(b, a, 11));
}

function main() {
  check(1073741823, 1073741823);
  check(1073741824, 3);
  check(0 - 5, 7);
  check(4294967296, 4294967296);
  check(2147483648, 2147483648);
  check(99999999999999999999, 2);
}
