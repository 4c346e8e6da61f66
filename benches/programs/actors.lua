local floor = math.floor

local function class()
  local methods = {}
  methods.__index = methods
  return methods
end

local Ball, Patrol, Hunter, Turret = class(), class(), class(), class()

function Ball.new(x, y, dx, dy)
  return setmetatable({x = x, y = y, dx = dx, dy = dy}, Ball)
end

function Ball:update(world)
  if self.x + self.dx < 0 or self.x + self.dx >= world.size then
    self.dx = -self.dx
  end
  if self.y + self.dy < 0 or self.y + self.dy >= world.size then
    self.dy = -self.dy
  end
  self.x = self.x + self.dx
  self.y = self.y + self.dy
end

function Patrol.new(x, y, speed)
  return setmetatable({x = x, y = y, speed = speed}, Patrol)
end

function Patrol:update(world)
  self.x = (self.x + self.speed) % world.size
end

function Hunter.new(x, y, prey)
  return setmetatable({x = x, y = y, prey = prey}, Hunter)
end

local function toward(from, to)
  if from < to then
    return from + 1
  elseif from > to then
    return from - 1
  end
  return from
end

function Hunter:update(world)
  self.x = toward(self.x, self.prey.x)
  self.y = toward(self.y, self.prey.y)
  if self.x == self.prey.x and self.y == self.prey.y then
    world.catches = world.catches + 1
  end
end

function Turret.new(x, y, target)
  return setmetatable({x = x, y = y, cooldown = 0, target = target}, Turret)
end

function Turret:update(world)
  if self.cooldown > 0 then
    self.cooldown = self.cooldown - 1
    return
  end
  local dx = self.target.x - self.x
  local dy = self.target.y - self.y
  if dx * dx + dy * dy < 90000 then
    world.shots = world.shots + 1
    self.cooldown = 5
  end
end

local function spawn(seed, size, other)
  local x = seed % size
  local y = floor(seed / size) % size
  local kind = seed % 7
  if kind < 3 then
    return Ball.new(x, y, kind + 1, 3 - kind)
  elseif kind == 3 then
    return Patrol.new(x, y, 1 + y % 4)
  elseif kind < 6 then
    return Hunter.new(x, y, other)
  end
  return Turret.new(x, y, other)
end

local function main()
  local world = {size = 1000, catches = 0, shots = 0}
  local count = 500
  local actors = {Ball.new(0, 0, 2, 3)}
  local seed = 23
  for i = 1, count - 1 do
    seed = seed * 48271 % 2147483647
    actors[i + 1] = spawn(seed, world.size, actors[seed % i + 1])
  end
  for _ = 1, 80000 do
    for i = 1, count do
      actors[i]:update(world)
    end
  end
  print(world.catches)
  print(world.shots)
end

main()
