fn add(a, b) { a + b }

fn steps(n) {
  let x = 0;
  for i in 0..n { x = step(x, i); }
  x
}
