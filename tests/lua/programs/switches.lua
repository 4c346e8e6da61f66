-- Coroutines that run long enough for machine code to switch between them.
local TURNS = 3000

local function below(depth, work, ...)
  if depth == 0 then return work(...) end
  local first, second = below(depth - 1, work, ...)
  return first, second
end

-- Resumed and suspended at changing depths, with the first frame interpreted.
local echo = coroutine.wrap(function(value)
  local function serve()
    while true do value = below(value % 4, coroutine.yield, value + 1, {value}) end
  end
  serve()
  error("unreachable")
end)
for turn = 1, TURNS do
  local next, box = below(turn % 3, echo, turn)
  assert(next == turn + 1 and box[1] == turn)
end

local function pipeline(stages)
  if stages == 0 then
    return coroutine.wrap(function() for turn = 1, TURNS do coroutine.yield(turn) end end)
  end
  local source = pipeline(stages - 1)
  return coroutine.wrap(function() for value in source do coroutine.yield(value + 1) end end)
end
local sum = 0
for value in pipeline(20) do sum = sum + value end
assert(sum == TURNS * (TURNS + 1) // 2 + 20 * TURNS)

-- Each way to end, after many switches.
local endings = {
  {function() return "done" end, true, "done"},
  {function() error("failed", 0) end, false, "failed"},
  {function() table.sort({1, 2}, coroutine.yield) end, false, "attempt to yield across a C-call boundary"},
  {function() return select(2, pcall(function() coroutine.yield(1) error("caught", 0) end)) end, true, "caught"},
}
for _, ending in ipairs(endings) do
  local worker = coroutine.create(function()
    for _ = 1, TURNS do coroutine.yield(1) end
    return ending[1]()
  end)
  local ok, result
  repeat ok, result = coroutine.resume(worker) until result ~= 1
  assert(ok == ending[2] and result == ending[3] and coroutine.status(worker) == "dead")
end

-- A recursive generator is suspended with other frames at each yield.
local function walk(depth, label)
  if depth == 0 then return coroutine.yield(label) end
  local kept = {label}
  local left = walk(depth - 1, label * 2)
  local middle = depth % 3 == 0 and select(2, pcall(coroutine.yield, 0)) or 0
  return left + middle + walk(depth - 1, kept[1] * 2 + 1)
end
for depth = 1, 8 do
  local walker, expected, resumes = coroutine.create(walk), 1 << depth, 0
  local _, value = coroutine.resume(walker, depth, 1)
  while coroutine.status(walker) == "suspended" do
    if value ~= 0 then
      assert(value == expected)
      expected = expected + 1
    end
    resumes = resumes + 1
    _, value = coroutine.resume(walker, 1)
  end
  assert(expected == 2 << depth and value == resumes)
end
