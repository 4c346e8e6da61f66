// A simulation with polymorphic objects: four kinds of actor, each with its own fields and method.
function mod(a, b) { return a - a / b * b; }

function actor(update, x, y) {
  self = new();
  self.update = update;
  self.x = x;
  self.y = y;
  return self;
}

function ball(x, y, dx, dy) {
  self = actor(updateBall, x, y);
  self.dx = dx;
  self.dy = dy;
  return self;
}

function updateBall(self, world) {
  if (self.x + self.dx < 0 || self.x + self.dx >= world.size) {
    self.dx = 0 - self.dx;
  }
  if (self.y + self.dy < 0 || self.y + self.dy >= world.size) {
    self.dy = 0 - self.dy;
  }
  self.x = self.x + self.dx;
  self.y = self.y + self.dy;
}

function patrol(x, y, speed) {
  self = actor(updatePatrol, x, y);
  self.speed = speed;
  return self;
}

function updatePatrol(self, world) {
  self.x = mod(self.x + self.speed, world.size);
}

function hunter(x, y, prey) {
  self = actor(updateHunter, x, y);
  self.prey = prey;
  return self;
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

function updateHunter(self, world) {
  self.x = toward(self.x, self.prey.x);
  self.y = toward(self.y, self.prey.y);
  if (self.x == self.prey.x && self.y == self.prey.y) {
    world.catches = world.catches + 1;
  }
}

function turret(x, y, target) {
  self = actor(updateTurret, x, y);
  self.cooldown = 0;
  self.target = target;
  return self;
}

function updateTurret(self, world) {
  if (self.cooldown > 0) {
    self.cooldown = self.cooldown - 1;
    return;
  }
  dx = self.target.x - self.x;
  dy = self.target.y - self.y;
  if (dx * dx + dy * dy < 90000) {
    world.shots = world.shots + 1;
    self.cooldown = 5;
  }
}

function spawn(seed, size, other) {
  x = mod(seed, size);
  y = mod(seed / size, size);
  kind = mod(seed, 7);
  if (kind < 3) {
    return ball(x, y, kind + 1, 3 - kind);
  }
  if (kind == 3) {
    return patrol(x, y, 1 + mod(y, 4));
  }
  if (kind < 6) {
    return hunter(x, y, other);
  }
  return turret(x, y, other);
}

function main() {
  world = new();
  world.size = 1000;
  world.catches = 0;
  world.shots = 0;
  count = 500;
  actors = new();
  actors[0] = ball(0, 0, 2, 3);
  seed = 23;
  i = 1;
  while (i < count) {
    seed = mod(seed * 48271, 2147483647);
    actors[i] = spawn(seed, world.size, actors[mod(seed, i)]);
    i = i + 1;
  }
  tick = 0;
  while (tick < 80000) {
    i = 0;
    while (i < count) {
      current = actors[i];
      current.update(current, world);
      i = i + 1;
    }
    tick = tick + 1;
  }
  println(world.catches);
  println(world.shots);
}
