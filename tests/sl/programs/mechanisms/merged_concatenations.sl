// The compiler does not make the strings in between, so each rare path here has to.
function tag(name, text) { return "<" + name + ">" + text + "</" + name + ">"; }

function row(name, count) {
  first = tag("td", name);
  holder = new();
  holder.first = first;
  second = "n" + count;
  if (count == 2999) {
    println(holder.first + " and " + second);
  }
  return tag("tr", first + second);
}

function appended(text, part) {
  text = text + "[";
  text = text + part;
  return text + "]";
}

function main() {
  last = "";
  text = "";
  i = 0;
  while (i < 3000) {
    last = row("a", i);
    text = appended("", i);
    i = i + 1;
  }
  println(last + text);
  i = 0;
  while (i < 3000) {
    last = row("a text that is too long to be copied, so that it becomes half of a rope", 0 - i);
    i = i + 1;
  }
  println(last);
  println(row(18446744073709551616, 18446744073709551617));
  println(appended(text, 36893488147419103232));
  println(appended(text, 1 < 2));
}
