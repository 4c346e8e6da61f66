// Sites that add sparse keys meet growth, removal, young values, aliases and keys that turn dense.
function put(table, key, value) {
  table[key] = value;
}

// `a` and `b` may be one table, so the two keys may want one slot.
function putPair(a, b, key) {
  a[key] = key;
  b[0 - key] = 2;
  a[key] = a[key] + b[0 - key];
}

function sum(table) {
  all = keys(table);
  total = 0;
  i = 0;
  while (i < length(all)) {
    total = total + table[all[i]];
    i = i + 1;
  }
  return length(table) + " " + total;
}

function main() {
  boxes = new();
  i = 1;
  while (i <= 1500) {
    box = new();
    box.value = i;
    put(boxes, i * 1009, box);
    if (i - i / 3 * 3 == 0) {
      remove(boxes, (i - 1) * 1009);
    }
    i = i + 1;
  }
  all = keys(boxes);
  total = 0;
  i = 0;
  while (i < length(all)) {
    total = total + boxes[all[i]].value;
    i = i + 1;
  }
  println(length(boxes) + " " + total);

  one = new();
  other = new();
  i = 1;
  while (i <= 1200) {
    if (i < 600) {
      putPair(one, other, i * 977);
    } else {
      putPair(one, one, i * 977);
    }
    i = i + 1;
  }
  println(sum(one) + " " + sum(other));

  backwards = new();
  i = 2000;
  while (i > 0) {
    i = i - 1;
    put(backwards, i, i);
  }
  println(sum(backwards));

  fresh = new();
  put(fresh, 5000, 1);
  remove(fresh, 5000);
  put(fresh, 0, 1);
  put(fresh, 6000, 7);
  println(sum(fresh) + " " + length(new()));
}
