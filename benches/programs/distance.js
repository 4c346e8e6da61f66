"use strict";

function sequence(state, length) {
  const bases = [];
  for (let i = 0; i < length; i++) {
    state.seed = state.seed * 48271 % 2147483647;
    bases.push(state.seed % 4 | 0);
  }
  return bases;
}

function distance(a, b) {
  let previous = [];
  for (let j = 0; j <= b.length; j++) {
    previous.push(j);
  }
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const cost = a[i - 1] === b[j - 1] ? 0 : 1;
      row.push(Math.min(Math.min(previous[j], row[j - 1]) + 1, previous[j - 1] + cost));
    }
    previous = row;
  }
  return previous[b.length];
}

function main() {
  const state = {seed: 11};
  const reference = sequence(state, 600);
  let total = 0;
  for (let sample = 0; sample < 90; sample++) {
    total += distance(reference, sequence(state, 500 + sample));
  }
  console.log(String(total));
}

main();
