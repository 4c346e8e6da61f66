function add(a, b) { return a + b; }

function steps(n) {
  x = 0;
  i = 0;
  while (i < n) { x = step(x, i); i = i + 1; }
  return x;
}
