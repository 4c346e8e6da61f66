// The twin of nbody.lox.

class Body {
  /**
   * @param {number} x
   * @param {number} y
   * @param {number} z
   * @param {number} vx
   * @param {number} vy
   * @param {number} vz
   * @param {number} mass
   * @param {?Body} next
   */
  constructor(x, y, z, vx, vy, vz, mass, next) {
    this.x = x;
    this.y = y;
    this.z = z;
    this.vx = vx;
    this.vy = vy;
    this.vz = vz;
    this.mass = mass;
    this.next = next;
  }
}

// Lox has no square root, so this takes Newton's steps.
/** @param {number} square */
function root(square) {
  let guess = 1 + square / 16;
  for (let i = 0; i < 6; i = i + 1) guess = (guess + square / guess) * 0.5;
  return guess;
}

/** @param {Body} bodies @param {number} dt */
function advance(bodies, dt) {
  for (let a = bodies; a !== null; a = a.next) {
    for (let b = a.next; b !== null; b = b.next) {
      const dx = a.x - b.x;
      const dy = a.y - b.y;
      const dz = a.z - b.z;
      const square = dx * dx + dy * dy + dz * dz;
      const pull = dt / (square * root(square));
      a.vx = a.vx - dx * b.mass * pull;
      a.vy = a.vy - dy * b.mass * pull;
      a.vz = a.vz - dz * b.mass * pull;
      b.vx = b.vx + dx * a.mass * pull;
      b.vy = b.vy + dy * a.mass * pull;
      b.vz = b.vz + dz * a.mass * pull;
    }
  }
  for (let a = bodies; a !== null; a = a.next) {
    a.x = a.x + dt * a.vx;
    a.y = a.y + dt * a.vy;
    a.z = a.z + dt * a.vz;
  }
}

/** @param {Body} bodies */
function energy(bodies) {
  let sum = 0;
  for (let a = bodies; a !== null; a = a.next) {
    sum = sum + 0.5 * a.mass * (a.vx * a.vx + a.vy * a.vy + a.vz * a.vz);
    for (let b = a.next; b !== null; b = b.next) {
      const dx = a.x - b.x;
      const dy = a.y - b.y;
      const dz = a.z - b.z;
      sum = sum - a.mass * b.mass / root(dx * dx + dy * dy + dz * dz);
    }
  }
  return sum;
}

let bodies = new Body(15.379, -25.919, 0.179, 0.979, 0.594, -0.034, 0.00203, null);
bodies = new Body(12.894, -15.111, -0.223, 1.082, 0.868, -0.01, 0.00172, bodies);
bodies = new Body(8.343, 4.124, -0.403, -1.01, 1.825, 0.008, 0.01128, bodies);
bodies = new Body(4.841, -1.16, -0.103, 0.606, 2.811, -0.025, 0.03769, bodies);
bodies = new Body(0.001, 0.001, 0.001, -0.0004, -0.0033, 0.00002, 39.478, bodies);

console.log(energy(bodies));
for (let step = 0; step < 1000000; step = step + 1) advance(bodies, 0.01);
console.log(energy(bodies));
