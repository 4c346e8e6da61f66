fn f#(a, b) {
  let x = a * # + b;
  if x > 100 {
    x = x - #;
  } else {
    x = x + b;
  }
  let y = x * 2;
  y + a
}
