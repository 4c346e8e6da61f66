// Dynamic programming that keeps its whole table: the best loads of knapsacks, traced back.
function mod(a, b) { return a - a / b * b; }

function max(a, b) {
  if (a > b) {
    return a;
  }
  return b;
}

function bestValues(weights, values, count, capacity) {
  best = new();
  best[0] = new();
  room = 0;
  while (room <= capacity) {
    best[0][room] = 0;
    room = room + 1;
  }
  i = 0;
  while (i < count) {
    best[i + 1] = new();
    room = 0;
    while (room <= capacity) {
      if (room < weights[i]) {
        best[i + 1][room] = best[i][room];
      } else {
        best[i + 1][room] = max(best[i][room], best[i][room - weights[i]] + values[i]);
      }
      room = room + 1;
    }
    i = i + 1;
  }
  return best;
}

function main() {
  seed = 4;
  count = 300;
  capacity = 5000;
  total = 0;
  taken = 0;
  round = 0;
  while (round < 20) {
    weights = new();
    values = new();
    i = 0;
    while (i < count) {
      seed = mod(seed * 48271, 2147483647);
      weights[i] = mod(seed, 90) + 1;
      values[i] = mod(seed / 90, 500);
      i = i + 1;
    }
    best = bestValues(weights, values, count, capacity);
    total = total + best[count][capacity];
    room = capacity;
    while (i > 0) {
      i = i - 1;
      if (best[i + 1][room] != best[i][room]) {
        taken = taken + 1;
        room = room - weights[i];
      }
    }
    round = round + 1;
  }
  println(total + " " + taken);
}
