// The loop usually reads one object and writes another. In the end they are the same, and grow.
function spread(from, to, count) {
  i = 1;
  while (i < count) {
    to[i] = from[0] + i;
    to[0] = i;
    i = i + 1;
  }
  return to[count - 1];
}

function main() {
  source = new();
  source[0] = 1;
  last = 0;
  round = 0;
  while (round < 200) {
    last = spread(source, new(), 40);
    round = round + 1;
  }
  println(last);
  println(spread(source, source, 40));
}
