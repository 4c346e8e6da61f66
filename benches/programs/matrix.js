"use strict";

function randomMatrix(size) {
  let seed = 5;
  const matrix = [];
  for (let i = 0; i < size; i++) {
    matrix.push([]);
    for (let j = 0; j < size; j++) {
      seed = seed * 48271 % 2147483647;
      matrix[i].push(seed % 1009 | 0);
    }
  }
  return matrix;
}

function multiply(a, b, size) {
  const product = [];
  for (let i = 0; i < size; i++) {
    const row = [];
    for (let j = 0; j < size; j++) {
      let sum = 0;
      for (let k = 0; k < size; k++) {
        sum += a[i][k] * b[k][j];
      }
      row.push(sum % 1009);
    }
    product.push(row);
  }
  return product;
}

function trace(matrix, size) {
  let sum = 0;
  for (let i = 0; i < size; i++) {
    sum += matrix[i][i];
  }
  return sum;
}

function main() {
  const size = 120;
  const base = randomMatrix(size);
  let power = base;
  let total = 0;
  for (let step = 0; step < 80; step++) {
    power = multiply(power, base, size);
    total += trace(power, size);
  }
  console.log(String(total));
}

main();
