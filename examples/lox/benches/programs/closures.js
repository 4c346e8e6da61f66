// The twin of closures.lox.

/**
 * @param {number} count
 * @param {number} start
 * @param {(result: number, i: number) => number} step
 */
function fold(count, start, step) {
  let result = start;
  for (let i = 0; i < count; i = i + 1) result = step(result, i);
  return result;
}

/** @param {number} count @param {() => unknown} action */
function times(count, action) {
  for (let i = 0; i < count; i = i + 1) action();
}

/** @param {number} amount */
function adder(amount) {
  /** @param {number} x */
  function add(x) { return x + amount; }
  return add;
}

/** @param {(x: number) => number} first @param {(x: number) => number} second */
function compose(first, second) {
  /** @param {number} x */
  function both(x) { return second(first(x)); }
  return both;
}

function counter() {
  let count = 0;
  function next() {
    count = count + 1;
    return count;
  }
  return next;
}

/** @param {number} scale */
function round(scale) {
  /** @param {number} total @param {number} i */
  function sum(total, i) { return total + i * scale; }
  /** @param {number} best @param {number} i */
  function largest(best, i) {
    if (i * (100 - i) > best) return i * (100 - i);
    return best;
  }
  const shift = compose(adder(scale), adder(3));
  /** @param {number} total @param {number} i */
  function shifted(total, i) { return total + shift(i); }
  /** @param {number} total @param {number} i */
  function fresh(total, i) { return adder(i)(total); }
  const next = counter();
  times(100, next);
  return fold(100, 0, sum) + fold(100, 0, largest) + fold(100, 0, shifted) + fold(100, 0, fresh) +
      next();
}

let total = 0;
for (let i = 0; i < 150000; i = i + 1) total = total + round(i);
console.log(total);
