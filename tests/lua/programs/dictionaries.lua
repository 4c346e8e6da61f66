-- Keys that machine code finds through an index, against a model that has them by their numbers.

local objects = setmetatable({}, {__index = function(t, n) t[n] = {} return t[n] end})
local wide, huge = ("w"):rep(60), ("h"):rep(1100)

-- Each but the last two makes a new key every time.
local makers = {
  function(n) return "k" .. n end,
  function(n) return ("a key of two words %d"):format(n) end,
  function(n) return n % 2 == 0 and "k" .. n or wide .. n .. wide end,
  function(n) return n % 16 == 0 and ("%s%d"):format(huge, n) or ("%16d"):format(n) end,
  function(n) return n > 2 and objects[n] or n == 1 end,
  function(n) return n * 1000 - 5000 end,
}

for number, make in ipairs(makers) do
  local get = load("local t, key = ... return t[key]", "=get " .. number)
  local set = load("local t, key, value = ... t[key] = value", "=set " .. number)
  local t, model, seed = {}, {}, number
  for turn = 1, 1500 do
    seed = (seed * 1103515245 + 12345) % 2147483648
    local n = seed // 256 % (turn // 4 + 3) + 1
    assert(get(t, make(n)) == model[n] and get(t, make(n + 1)) == model[n + 1])
    model[n] = seed // 16 % 4 > 0 and turn or nil
    set(t, make(n), model[n])
  end
  local sum = 0
  for _, value in pairs(model) do sum = sum + value end
  for key, value in pairs(t) do sum = sum - value * 2 + t[key] end
  assert(sum == 0)
end

-- A large table guesses that keys come in the order in which they were added.
for number, count in ipairs {8300, 4200} do
  local make, t = makers[number], {}
  local bump = load("local t, key = ... t[key] = (t[key] or 0) + 1", "=bump " .. number)
  for n = 1, count do t[make(n)] = n end
  for n = count - 200, count + 2 do bump(t, make(n)) end
  for n = 200, 1, -1 do bump(t, make(n * 7)) end
  for _, case in ipairs {{1, 1}, {7, 8}, {1400, 1401}, {count - 201, count - 201}, {count, count + 1}, {count + 2, 1}} do
    assert(t[make(case[1])] == case[2])
  end
  assert(t[make(count + 3)] == nil)
end

-- `true` and `false` are fields, or entries where a table has others first.
do
  local function pick(t, flag) return t[flag] end
  local function put(t, key, value) t[key] = value end
  for turn = 1, 120 do
    local other = {}
    for _, t in ipairs {{}, {name = 1}, {[other] = 1}, {["made " .. turn] = 1}, setmetatable({}, {__mode = "k"})} do
      assert(pick(t, true) == nil and pick(t, false) == nil and pick(t, print) == nil)
      put(t, turn % 2 == 0, 0)
      put(t, true, turn)
      put(t, false, other)
      assert(pick(t, true) == turn and pick(t, false) == other and rawget(t, true) == turn and t["true"] == nil)
      put(t, true, nil)
      local key, value = next(t)
      while key ~= false do
        assert(key ~= true and key ~= nil)
        key, value = next(t, key)
      end
      assert(value == other and pick(t, true) == nil)
    end
  end
  local weak = setmetatable({[true] = {}, [false] = pick}, {__mode = "v"})
  collectgarbage()
  assert(pick(weak, true) == nil and pick(weak, false) == pick)
end

-- A queue leaves its dense elements behind.
do
  local queue, first, last = {}, 1, 0
  local function clear(t, index) t[index] = nil end
  for turn = 1, 900 do
    last = last + 1
    queue[last] = turn
    if last - first > 4 then
      assert(queue[first] == first)
      clear(queue, first)
      clear(queue, -turn)
      clear({}, turn)
      assert(queue[first] == nil and queue[-turn] == nil)
      first = first + 1
    end
  end
  local count = 0
  for _ in pairs(queue) do count = count + 1 end
  assert(count == 5)
end
