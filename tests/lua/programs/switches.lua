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

-- A deep coroutine has only its newest frames on the stack. The others still catch, close, count and show.
local function dive(depth, bottom)
  if depth == 0 then return bottom() end
  local kept = {depth}
  if depth % 25 == 0 then coroutine.yield(depth) end
  return dive(depth - 1, bottom) + kept[1]
end
local function finish(thread)
  local ok, result, second
  repeat ok, result, second = coroutine.resume(thread) until coroutine.status(thread) == "dead"
  return ok, result, second
end
local function levels()
  coroutine.yield()
  return select(2, debug.traceback():gsub("dive", "")) > 0 and debug.getinfo(61, "f").func == dive and 1 or 0
end
local function fails()
  coroutine.yield()
  error("bottom", 0)
end
local function room()
  local count = 0
  local function down() count = count + 1 down() end
  pcall(down)
  return count
end
for _ = 1, 60 do
  assert(select(2, finish(coroutine.create(function() return dive(60, levels) + 0 end))) == 1831)

  local closed
  local ok, caught, problem = finish(coroutine.create(function()
    return xpcall(function()
      local guard <close> = setmetatable({}, {__close = function(_, why) closed = why end})
      dive(60, fails)
    end, string.upper)
  end))
  assert(ok and caught == false and problem == "BOTTOM" and closed == "BOTTOM")

  local failed = coroutine.create(function() dive(60, fails) end)
  assert(select(2, finish(failed)) == "bottom" and debug.getinfo(failed, 61, "f").func == dive)

  local rooms = {}
  for index, bottom in ipairs {function() return room() + 0 end, function() coroutine.yield() return room() + 0 end} do
    rooms[index] = select(2, finish(coroutine.create(function() return dive(20, bottom) + 0 end)))
  end
  assert(rooms[1] == rooms[2])
end

-- A sort forbids yields while it runs, whatever it has resumed meanwhile, and not afterwards.
local inner = coroutine.wrap(function() while true do coroutine.yield(true) end end)
local orders = {}
for index = 1, 9 do
  orders[index] = load("local inner = ... return function(a, b) return inner() and a < b end")(inner)
end
local sorter = coroutine.create(function()
  for turn = 1, TURNS + 1 do
    table.sort({3, 1, 2}, turn <= TURNS and orders[turn % 9 + 1] or function() inner() coroutine.yield() end)
    coroutine.yield(turn)
  end
end)
for turn = 1, TURNS do assert(select(2, coroutine.resume(sorter)) == turn) end
assert(select(2, coroutine.resume(sorter)) == "attempt to yield across a C-call boundary")

-- Frames that wait leave code which has become invalid meanwhile.
local rules = {step = 1}
local function count(depth)
  if depth == 0 then return coroutine.yield(0) end
  return count(depth - 1) + rules.step
end
local waiting = {}
for index = 1, 200 do
  waiting[index] = coroutine.wrap(count)
  waiting[index](30)
end
rules.step = 2
collectgarbage()
for _, thread in ipairs(waiting) do assert(thread(1) == 61) end
