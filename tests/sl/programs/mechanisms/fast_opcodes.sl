// Each function first quickens on ordinary operands, and then meets the edges of its opcode.
function rest(a, b) { return a - a / b * b; }
function parts(a, b) { q = a / b; p = q * b; r = a - p; return q + " " + p + " " + r; }
function restOfSeven(a) { return a - a / 7 * 7; }
function atLeast(a) { if (a >= 5) { return "y"; } return "n"; }
function atMost(a) { if (a <= 4611686018427387903) { return "y"; } return "n"; }
function above(a, b) { if (a > b) { return "y"; } return "n"; }
function isStop(word) { return word != "stop"; }
function answer() { return 42; }
function ask() { return answer(); }
function make() { return new(); }

function main() {
  i = 0;
  while (i < 40) {
    rest(i, 3); parts(i, 3); restOfSeven(i); atLeast(i); atMost(i); above(i, 9); isStop("go"); ask(); make();
    i = i + 1;
  }
  least = 0 - 4611686018427387904;
  println(rest(0 - 7, 3) + " " + rest(7, 0 - 3) + " " + rest(least, 0 - 1) + " " + rest(least - 1, 10));
  println(parts(0 - 17, 5));
  println(restOfSeven(least) + " " + restOfSeven(least * least));
  println(atLeast(4) + atLeast(5) + atLeast(least) + atLeast(0 - least));
  println(atMost(4611686018427387903) + atMost(4611686018427387904));
  println(above(3, 3) + above(4, 3) + above(least, 0));
  println(isStop("st" + "op") + " " + isStop("stoop") + " " + isStop(4));
  defineFunction("function answer() { return 43; } function new() { return 7; }");
  println(ask() + " " + make());
}
