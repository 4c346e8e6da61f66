// Ropes that grow at either end, by pieces of many lengths, have the text of a flat join.
function main() {
  appended = "";
  prepended = "";
  piece = "";
  i = 0;
  while (i < 300) {
    piece = substring("abcdefghijklmnopqrstuvwxyzéabcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJ", 0, i - i / 70 * 70);
    kept = appended;
    appended = appended + piece + i;
    prepended = i + (piece + prepended);
    if (length(appended) != length(kept) + length(piece + i)) {
      println("wrong at " + i);
    }
    i = i + 1;
  }
  println(length(appended) + " " + length(prepended));
  println(substring(appended, 2000, 2100));
  println(substring(prepended, 2000, 2100));
}
