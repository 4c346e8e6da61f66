-- A text that is loaded again and again shares its code, and nothing that a program can see.

-- Makes it so, by throwing its code away.
local function share(...)
  for _ = 1, 300 do load(...) end
end

local COUNTER = "local n = 0 return function() n = n + step return n end"

do
  local counters = {}
  share(COUNTER, "=counter", "t")
  for i = 1, 40 do counters[i] = load(COUNTER, "=counter", "t", {step = i})() end
  for turn = 1, 100 do
    for i, counter in ipairs(counters) do assert(counter() == turn * i) end
  end
end

share "return x"
share("return x", "=none", "t")
share("error('x')", "=one")
share("return 1", "=mode", "t")
do
  local first, second = load("return x"), load("return x")
  assert(first ~= second and debug.upvalueid(first, 1) ~= debug.upvalueid(second, 1))
  debug.setupvalue(first, 1, {x = 1})
  assert(first() == 1 and second() == nil)
  assert(not pcall(load("return x", "=none", "t", nil)))
  assert(select(2, pcall(load("error('x')", "=one"))) == "one:1: x")
  assert(select(2, pcall(load("error('x')", "=two"))) == "two:1: x")
  assert(load("return 1", "=mode", "t") and not load("return 1", "=mode", "b"))
  assert(select(2, load("return +", "=bad")) == "bad:1: unexpected symbol near '+'")
end

-- The environment is taken for constant, until it is set.
do
  local get = load("return function() return x end", "=get", "t", {x = 1})()
  for turn = 1, 3000 do
    if turn == 2800 then debug.setupvalue(get, 1, {x = 2}) end
    assert(get() == (turn < 2800 and 1 or 2))
  end
end

local function setfenv(f, environment)
  debug.upvaluejoin(f, 1, function() return environment end, 1)
  return f
end

-- A function is given other variables while it runs: once before it is compiled, and once after.
for _, first in ipairs {1, 2800} do
  local text = ([[
    local swap, sum = ..., 0
    for turn = 1, 6000 do
      if turn >= FIRST and turn % 100 == 0 then swap(turn) end
      sum = sum + x
    end
    return sum]]):gsub("FIRST", first)
  local expected, x = 0, 0
  for turn = 1, 6000 do
    if turn >= first and turn % 100 == 0 then x = turn end
    expected = expected + x
  end
  local f = load(text, "=swap", "t", {x = 0})
  assert(f(function(turn) setfenv(f, {x = turn}) end) == expected)
end

-- The same where it is inlined in a caller, and where it is frozen in a coroutine.
do
  local get = load("return x", "=inlined", "t", {x = 0})
  local relay = load("while true do yield(x) end", "=frozen", "t", {x = 0, yield = coroutine.yield})
  local resume = coroutine.wrap(relay)
  for turn = 1, 6000 do
    local x = turn >= 5000 and turn or 0
    if x > 0 then
      setfenv(get, {x = x})
      setfenv(relay, {x = x, yield = coroutine.yield})
    end
    assert(get() == x and resume() == x)
  end
end

-- Shared code keeps no environment alive.
do
  local environments = setmetatable({}, {__mode = "k"})
  share("return x", "=weak", "t")
  ;(function()
    for i = 1, 20 do
      local environment = {x = i}
      environments[environment] = true
      assert(load("return x", "=weak", "t", environment)() == i)
    end
  end)()
  collectgarbage()
  assert(next(environments) == nil)
end
