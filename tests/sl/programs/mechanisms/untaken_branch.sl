// The guard for a branch that was never taken must not stand in for the shape guard after it.
function weight(parcel) {
  if (isNull(parcel)) {
    return 0;
  }
  return parcel.weight;
}

function main() {
  usual = new();
  usual.weight = 1;
  sum = 0;
  i = 0;
  while (i < 6000) {
    sum = sum + weight(usual);
    i = i + 1;
  }
  other = new();
  other.label = "fragile";
  other.weight = 7;
  println(sum);
  println(weight(other));
}
