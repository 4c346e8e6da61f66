function f(a, b) { hello = a; helloEqualsWorld(); return hello + isNull(b); }
function main() {
  i = 0;
  while (i < 9) {
    println(f(i));
    if (i == 5) { defineFunction("function f(a) { return a - 1; }"); }
    i = i + 1;
  }
  exit(eval("sl", "function main() { return f(4); }"));
}
