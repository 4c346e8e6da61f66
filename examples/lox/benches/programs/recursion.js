// The twin of recursion.lox.

/** @type {(n: number) => number} */
function fibonacci(n) {
  if (n < 2) return n;
  return fibonacci(n - 1) + fibonacci(n - 2);
}

/** @type {(x: number, y: number, z: number) => number} */
function takeuchi(x, y, z) {
  if (y >= x) return z;
  return takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y));
}

/** @type {(n: number) => number} */
function female(n) {
  if (n === 0) return 1;
  return n - male(female(n - 1));
}

/** @type {(n: number) => number} */
function male(n) {
  if (n === 0) return 0;
  return n - female(male(n - 1));
}

console.log(fibonacci(36));
console.log(takeuchi(30, 20, 11));
console.log(female(115));
