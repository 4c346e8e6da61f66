// Nested objects as arrays: powers of a matrix, modulo a prime.
function mod(a, b) { return a - a / b * b; }

function randomMatrix(size) {
  seed = 5;
  matrix = new();
  i = 0;
  while (i < size) {
    matrix[i] = new();
    j = 0;
    while (j < size) {
      seed = mod(seed * 48271, 2147483647);
      matrix[i][j] = mod(seed, 1009);
      j = j + 1;
    }
    i = i + 1;
  }
  return matrix;
}

function multiply(a, b, size) {
  product = new();
  i = 0;
  while (i < size) {
    row = new();
    j = 0;
    while (j < size) {
      sum = 0;
      k = 0;
      while (k < size) {
        sum = sum + a[i][k] * b[k][j];
        k = k + 1;
      }
      row[j] = mod(sum, 1009);
      j = j + 1;
    }
    product[i] = row;
    i = i + 1;
  }
  return product;
}

function trace(matrix, size) {
  sum = 0;
  i = 0;
  while (i < size) {
    sum = sum + matrix[i][i];
    i = i + 1;
  }
  return sum;
}

function main() {
  size = 120;
  base = randomMatrix(size);
  power = base;
  total = 0;
  step = 0;
  while (step < 80) {
    power = multiply(power, base, size);
    total = total + trace(power, size);
    step = step + 1;
  }
  println(total);
}
