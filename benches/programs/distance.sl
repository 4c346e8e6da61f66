// Dynamic programming: the edit distance between gene sequences, a row of the table at a time.
function mod(a, b) { return a - a / b * b; }

function min(a, b) {
  if (a < b) {
    return a;
  }
  return b;
}

function sequence(state, length) {
  bases = new();
  i = 0;
  while (i < length) {
    state.seed = mod(state.seed * 48271, 2147483647);
    bases[i] = mod(state.seed, 4);
    i = i + 1;
  }
  gene = new();
  gene.bases = bases;
  gene.length = length;
  return gene;
}

function distance(a, b) {
  previous = new();
  j = 0;
  while (j <= b.length) {
    previous[j] = j;
    j = j + 1;
  }
  i = 1;
  while (i <= a.length) {
    row = new();
    row[0] = i;
    j = 1;
    while (j <= b.length) {
      cost = 1;
      if (a.bases[i - 1] == b.bases[j - 1]) {
        cost = 0;
      }
      row[j] = min(min(previous[j], row[j - 1]) + 1, previous[j - 1] + cost);
      j = j + 1;
    }
    previous = row;
    i = i + 1;
  }
  return previous[b.length];
}

function main() {
  state = new();
  state.seed = 11;
  reference = sequence(state, 600);
  total = 0;
  sample = 0;
  while (sample < 90) {
    total = total + distance(reference, sequence(state, 500 + sample));
    sample = sample + 1;
  }
  println(total);
}
