-- What the compiler takes for constant changes under a running loop, by each way that there is.
local TURNS, CHANGE = 3000, 2800

local function check(read, change, before, after)
  for turn = 1, TURNS do
    if turn == CHANGE then change() end
    assert(read() == (turn < CHANGE and before or after))
  end
end

-- Each key is new, since a field that has been overwritten once is never taken for constant again.
local ways = {
  "t.KEY = 2",
  "local name = 'KEY' t[name:sub(1, 2) .. name:sub(3)] = 2",
  "rawset(t, 'KEY', 2)",
  "t.KEY = nil setmetatable(t, {__index = {KEY = 2}})",
  "for name in pairs(t) do t[name] = 2 end",
  "pcall(function() t.KEY = 2 error() end)",
  "coroutine.wrap(function() t.KEY = 2 coroutine.yield() end)()",
  "('x'):gsub('x', function() t.KEY = 2 end)",
}
for index, way in ipairs(ways) do
  local text = [[
    local check = ...
    local t = {KEY = 1}
    check(function() return t.KEY end, function() WAY end, 1, 2)]]
  assert(load((text:gsub("WAY", way):gsub("KEY", "key" .. index))))(check)
end

-- The store is compiled too, and has met other objects and keys only.
do
  local settings, other, sum = {rate = 1}, {}, 0
  for turn = 1, TURNS do
    local target = turn > CHANGE and settings or other
    local key = turn > CHANGE and "rate" or "k" .. turn % 7
    target[key] = 2
    sum = sum + settings.rate
  end
  assert(sum == CHANGE + 2 * (TURNS - CHANGE))
end

function answer() return 1 end
check(function() return answer() end, function() function answer() return 2 end end, 1, 2)

do
  local Base = {size = function() return 1 end}
  local Derived = setmetatable({}, {__index = Base})
  local object = setmetatable({}, {__index = Derived})
  local function read() return object:size() end
  check(read, function() setmetatable(Derived, {__index = {size = function() return 2 end}}) end, 1, 2)
  check(read, function() function Derived.size() return 3 end end, 2, 3)
end

-- A coroutine is suspended in code that becomes invalid.
do
  local limits = {most = 1}
  local read = coroutine.wrap(function() while true do coroutine.yield(limits.most) end end)
  check(read, function() limits.most = 2 end, 1, 2)
end

-- No statement assigns these variables.
do
  local value = 1
  local function read() return value end
  check(read, function() debug.setupvalue(read, 1, 2) end, 1, 2)
end
do
  local value, other = 1, 1
  local function read() return value end
  local function write() other = 2 end
  debug.upvaluejoin(write, 1, read, 1)
  check(read, write, 1, 2)
end

-- A function gets its second closure late.
do
  local function adder(n) return function(x) return x + n end end
  local add = adder(1)
  check(function() return add(0) end, function() add = adder(2) end, 1, 2)
end

-- An object of a shape that has never grown gets a key, during a call that is not inlined.
for index, way in ipairs {
  "t.KEY = 2",
  "t[('KEY'):lower()] = 2",
  "rawset(t, 'KEY', 2)",
  "setmetatable(t, {__index = {KEY = 2}})",
  "t[('unnamed'):rep(2)] = 1 rawset(t, 'KEY', 2)",
  "coroutine.wrap(function() t.KEY = 2 coroutine.yield() end)()",
} do
  local text = [[
    local TURNS, CHANGE = ...
    local function far(t, turn, depth)
      if depth > 0 then return far(t, turn, depth - 1) + 0 end
      if turn == CHANGE then WAY end
      return 0
    end
    local function sum(t)
      local total = 0
      for turn = 1, TURNS do
        total = total + (t.KEY or 1) + far(t, turn, 5) + (t.KEY or 1)
      end
      return total
    end
    assert(sum {own_KEY = true} == 2 * CHANGE - 1 + 2 * (2 * (TURNS - CHANGE) + 1))
    local constant = {constant_KEY = true}
    local function read() return constant.KEY or 1 end
    for turn = 1, TURNS do
      far(constant, turn, 0)
      assert(read() == (turn < CHANGE and 1 or 2))
    end]]
  assert(load((text:gsub("WAY", way):gsub("KEY", "new" .. index))))(TURNS, CHANGE)
end

-- A class with keys that were made from data gets a metamethod late.
do
  local Class = {}
  for i = 1, 80 do Class["a_method_with_a_long_name_" .. i] = function() return i end end
  Class.__index = Class
  local function read()
    local object = setmetatable({}, Class)
    object.x = object.a_method_with_a_long_name_1()
    return object.x
  end
  check(read, function() Class["__new" .. "index"] = function(t, key) rawset(t, key, 2) end end, 1, 2)
  check(read, function() Class.__newindex = nil end, 2, 1)
  local count = 0
  for _ in pairs(Class) do count = count + 1 end
  assert(count == 81 and rawget(Class, "__eq") == nil)
end

-- A loop carries a field that lies outside its object, but loads none that an object may lack.
do
  local function wide(count)
    local t = {}
    for i = 1, count do load("local t = ... t.field" .. i .. " = 0")(t) end
    return t
  end
  local function count_up(t, other, has_it)
    t.field20 = t.field20 + 1
    for _ = 1, 40 do
      if has_it then
        t.field60 = t.field60 + 0.5
        other.field60 = other.field60 + 1
      end
    end
    return t.field60
  end
  for _ = 1, 20 do
    local both = wide(60)
    assert(count_up(wide(60), wide(60), true) == 20 and count_up(both, both, true) == 60)
    assert(count_up(wide(20), both, false) == nil)
  end
  load "total = 0 for i = 1, 5000 do total = total + 0.5 if i == 4000 then _G[i], _G['late' .. i] = i, i end end" ()
  assert(total == 2500)
end
