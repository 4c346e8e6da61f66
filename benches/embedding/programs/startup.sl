function f#(a, b) {
  x = a * # + b;
  if (x > 100) {
    x = x - #;
  } else {
    x = x + b;
  }
  y = x * 2;
  return y + a;
}
