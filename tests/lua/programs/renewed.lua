-- Variables that get a new table in each turn of a loop. Machine code keeps only their fields, and no one may notice.

local Vector = {}
local function vector(x, y) return setmetatable({x = x, y = y}, Vector) end
function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y) end

local function often(check)
  for _ = 1, 12 do check() end
end

local function walk(p, step, turns)
  for _ = 1, turns do p = p + step end
  return p
end
often(function()
  local start = vector(1, 2)
  assert(walk(start, start, 0) == start)
  local far = walk(start, start, 30)
  assert(far.x == 31 and far.y == 62 and start.x == 1 and getmetatable(far) == Vector)
end)
-- A sum overflows, and then one has another type, in the middle of the loop.
assert(walk(vector(math.maxinteger - 9, 0), vector(1, 0), 10).x == math.mininteger)
assert(walk(vector(0, 0), vector("1", 0.5), 10).y == 5)

-- The first table has a second name, and is changed through the first.
often(function()
  local first = vector(0, 0)
  local p = first
  for _ = 1, 20 do
    p.y = p.y + 100
    p = vector(p.x + first.y, p.y)
  end
  assert(first.y == 100 and p.x == 2000 and p.y == 2000)
end)

-- Two variables that carry one table, and two that take turns with theirs.
often(function()
  local a, b, same = {0}, {0}, 0
  for _ = 1, 20 do
    b[1] = b[1] + 1
    if a == b then same = same + 1 end
    a = {a[1]}
    b = a
  end
  assert(a[1] == 19 and same == 19)
  local before, now = {0}, {1}
  for _ = 1, 20 do before, now = now, {before[1] + now[1]} end
  assert(before[1] == 6765 and now[1] == 10946)
end)

-- One that is kept now and then is the same that the loop goes on to change.
often(function()
  local p, kept = {0, 0}, {}
  for i = 1, 40 do
    if i % 16 == 0 then kept[#kept + 1] = p end
    p[2] = i
    p = {p[1] + 1, 0}
  end
  assert(#kept == 2 and kept[1][1] == 15 and kept[1][2] == 16 and kept[2][2] == 32 and p[1] == 40)
end)

-- An inner loop starts with the same table each time.
often(function()
  local start, sum = {n = 0}, 0
  for _ = 1, 5 do
    local p = start
    for _ = 1, 5 do
      p.n = p.n + 1
      p = {n = p.n}
    end
    sum = sum + p.n
  end
  assert(start.n == 5 and sum == 35)
end)

-- Both sides of a branch make one, and a third leaves the loop.
local function wander(limit)
  local p = vector(0, 0)
  for i = 1, 100 do
    if i % 3 == 0 then p = vector(p.x + 1, p.y) else p = vector(p.x, p.y + 0.5) end
    if p.x == limit then break end
  end
  return p.x, p.y
end
often(function() assert(select(2, wander(10)) == 10 and wander(-1) == 33) end)

-- It lives through yields, errors and collections, and may refer to itself.
local function pause(i) if i % 8 == 0 then coroutine.yield(i) collectgarbage() end end
often(function()
  local task, last = coroutine.wrap(function()
    local p = {text = ""}
    p.self = p
    for i = 1, 24 do
      pause(i)
      assert(p.self == p and not pcall(error, i))
      p = {text = p.text .. "x"}
      p.self = p
    end
    return #p.self.text
  end)
  for _ = 1, 4 do last = task() end
  assert(last == 24)
end)

-- Stores into a new array, which may remove an element or go beyond its end.
local function fill(index, value)
  local t = {1, 2, 3}
  t[1], t[3] = t[2] * 5, value
  t[index] = 7
  return t[1] + t[2], #t, t
end
often(function()
  assert(fill(2, 0) == 17 and select(2, fill(2, 0)) == 3 and select(2, fill(1, nil)) == 2)
  assert(select(3, fill(4, 9))[3] == 9 and select(2, fill(4, 9)) == 4)
end)
