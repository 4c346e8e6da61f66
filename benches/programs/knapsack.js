"use strict";

function bestValues(weights, values, count, capacity) {
  const best = [new Array(capacity + 1).fill(0)];
  for (let i = 0; i < count; i++) {
    best[i + 1] = [];
    for (let room = 0; room <= capacity; room++) {
      if (room < weights[i]) {
        best[i + 1][room] = best[i][room];
      } else {
        best[i + 1][room] = Math.max(best[i][room], best[i][room - weights[i]] + values[i]);
      }
    }
  }
  return best;
}

function main() {
  const count = 300, capacity = 5000;
  let seed = 4, total = 0, taken = 0;
  for (let round = 0; round < 20; round++) {
    const weights = [], values = [];
    for (let i = 0; i < count; i++) {
      seed = (seed * 48271) % 2147483647 | 0;
      weights[i] = seed % 90 + 1;
      values[i] = (seed / 90 | 0) % 500;
    }
    const best = bestValues(weights, values, count, capacity);
    total += best[count][capacity];
    let room = capacity;
    for (let i = count - 1; i >= 0; i--) {
      if (best[i + 1][room] !== best[i][room]) {
        taken++;
        room -= weights[i];
      }
    }
  }
  console.log(total + " " + taken);
}

main();
