"use strict";

class Actor {
  constructor(x, y) {
    this.x = x;
    this.y = y;
  }
}

class Ball extends Actor {
  constructor(x, y, dx, dy) {
    super(x, y);
    this.dx = dx;
    this.dy = dy;
  }

  update(world) {
    if (this.x + this.dx < 0 || this.x + this.dx >= world.size) {
      this.dx = -this.dx;
    }
    if (this.y + this.dy < 0 || this.y + this.dy >= world.size) {
      this.dy = -this.dy;
    }
    this.x += this.dx;
    this.y += this.dy;
  }
}

class Patrol extends Actor {
  constructor(x, y, speed) {
    super(x, y);
    this.speed = speed;
  }

  update(world) {
    this.x = (this.x + this.speed) % world.size;
  }
}

function toward(from, to) {
  if (from < to) {
    return from + 1;
  }
  if (from > to) {
    return from - 1;
  }
  return from;
}

class Hunter extends Actor {
  constructor(x, y, prey) {
    super(x, y);
    this.prey = prey;
  }

  update(world) {
    this.x = toward(this.x, this.prey.x);
    this.y = toward(this.y, this.prey.y);
    if (this.x === this.prey.x && this.y === this.prey.y) {
      world.catches++;
    }
  }
}

class Turret extends Actor {
  constructor(x, y, target) {
    super(x, y);
    this.cooldown = 0;
    this.target = target;
  }

  update(world) {
    if (this.cooldown > 0) {
      this.cooldown--;
      return;
    }
    const dx = this.target.x - this.x;
    const dy = this.target.y - this.y;
    if (dx * dx + dy * dy < 90000) {
      world.shots++;
      this.cooldown = 5;
    }
  }
}

function spawn(seed, size, other) {
  const x = seed % size | 0;
  const y = Math.floor(seed / size) % size | 0;
  const kind = seed % 7 | 0;
  if (kind < 3) {
    return new Ball(x, y, kind + 1, 3 - kind);
  }
  if (kind === 3) {
    return new Patrol(x, y, 1 + y % 4);
  }
  if (kind < 6) {
    return new Hunter(x, y, other);
  }
  return new Turret(x, y, other);
}

function main() {
  const world = {size: 1000, catches: 0, shots: 0};
  const count = 500;
  const actors = [new Ball(0, 0, 2, 3)];
  let seed = 23;
  for (let i = 1; i < count; i++) {
    seed = seed * 48271 % 2147483647;
    actors.push(spawn(seed, world.size, actors[seed % i]));
  }
  for (let tick = 0; tick < 80000; tick++) {
    for (let i = 0; i < count; i++) {
      actors[i].update(world);
    }
  }
  console.log(String(world.catches));
  console.log(String(world.shots));
}

main();
