// An array's length counts the elements that were appended while it had other, sparse keys.
function arrayOf(size) {
  names = new();
  i = 0;
  while (i < size) {
    names[i] = i;
    i = i + 1;
  }
  return keys(names);
}

function lengthAfter(size, negativeKeys, appends) {
  array = arrayOf(size);
  i = 1;
  while (i <= negativeKeys) {
    array[0 - i] = 0;
    i = i + 1;
  }
  i = 0;
  while (i < appends) {
    array[length(array)] = i;
    i = i + 1;
  }
  return getSize(array);
}

function main() {
  println(lengthAfter(4, 2, 20));
  println(lengthAfter(0, 5, 3));
  println(lengthAfter(64, 2, 20));
  println(lengthAfter(100, 300, 700));

  // The key that bounds the search is present, after a gap.
  array = arrayOf(4);
  array[0 - 1] = 0;
  array[0 - 2] = 0;
  array[4] = 0;
  array[0 - 3] = 0;
  array[14] = 0;
  println(length(array));
}
