// One site meets sparse keys, then absent ones, then dense ones; a removed text key returns last.
function add(table, key, amount) {
  table[key] = table[key] + amount;
}

function put(table, key, value) {
  table[key] = value;
}

function main() {
  table = new();
  i = 0;
  while (i < 50) {
    put(table, 1000003 * (i - 20) + 500, 0);
    i = i + 1;
  }
  i = 0;
  while (i < 6000) {
    key = 1000003 * (i - i / 50 * 50 - 20) + 500;
    add(table, key, i);
    put(table, key, table[key] + 1);
    i = i + 1;
  }
  println(table[500]);
  i = 0;
  while (i < 600) {
    if (i != 500) {
      put(table, i, i);
    }
    add(table, i, 1);
    i = i + 1;
  }
  println(table[499] + " " + table[500] + " " + table[1000503] + " " + length(table));

  names = new();
  names["a" + 1] = 1;
  names["b" + 1] = 2;
  names["c" + 1] = 3;
  names["d" + 1] = 4;
  remove(names, "a1");
  names["a" + 1] = 5;
  println(keys(names)[0] + " " + keys(names)[3] + " " + length(names));
}
