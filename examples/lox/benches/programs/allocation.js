// The twin of allocation.lox.

class Tree {
  /** @param {?Tree} left @param {?Tree} right */
  constructor(left, right) {
    this.left = left;
    this.right = right;
  }

  size() {
    if (this.left === null) return 1;
    return 1 + this.left.size() + this.right.size();
  }
}

/** @param {number} depth */
function grow(depth) {
  if (depth === 0) return new Tree(null, null);
  return new Tree(grow(depth - 1), grow(depth - 1));
}

class Vector {
  /** @param {number} x @param {number} y */
  constructor(x, y) {
    this.x = x;
    this.y = y;
  }

  /** @param {Vector} other */
  plus(other) { return new Vector(this.x + other.x, this.y + other.y); }
  /** @param {number} factor */
  scaled(factor) { return new Vector(this.x * factor, this.y * factor); }
}

/** @param {number} steps */
function walk(steps) {
  let position = new Vector(0.5, 0.5);
  for (let i = 0; i < steps; i = i + 1) position = position.plus(new Vector(i, 1.5).scaled(0.25));
  return position.x + position.y;
}

const lasting = grow(17);
let count = 65536;
for (let depth = 4; depth <= 16; depth = depth + 4) {
  let nodes = 0;
  for (let i = 0; i < count * 2; i = i + 1) nodes = nodes + grow(depth).size();
  console.log(nodes);
  count = count / 16;
}
console.log(walk(5000000));
console.log(lasting.size());
