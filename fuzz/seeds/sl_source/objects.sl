#!tuber
function main() {
  o = new(); o.next = o; i = 0; /* keys */
  while (i < 9) { o["k" + i] = o[i] = new(); o.next.last = "größe " + i; i = i + 1; }
  println(typeOf(o.k3) + o.last + readln()); // fails next
  return o[9];
}
