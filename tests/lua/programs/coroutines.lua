local function walk(depth)
  if depth == 0 then return coroutine.yield(1) end
  return walk(depth - 1) + walk(depth - 1)
end
local walker, leaves = coroutine.wrap(function() return nil, walk(6) end), 0
while true do
  local leaf, sum = walker(2)
  if not leaf then
    assert(sum == 128 and leaves == 64)
    break
  end
  leaves = leaves + leaf
end

local lazy = setmetatable({}, {__index = function(_, key) return coroutine.yield(key) end})
for i = 1, 30 do
  local thread = coroutine.create(function(...)
    local ok, problem = pcall(function() error(lazy.first + lazy.second) end)
    return ok, problem, ...
  end)
  assert(select(2, coroutine.resume(thread, "extra")) == "first")
  assert(select(2, coroutine.resume(thread, i)) == "second" and coroutine.status(thread) == "suspended")
  local resumed, ok, problem, extra = coroutine.resume(thread, 1)
  assert(resumed and not ok and problem == i + 1 and extra == "extra" and coroutine.status(thread) == "dead")
end

local closed
local failing = coroutine.create(function()
  local _ <close> = setmetatable({}, {__close = function(_, problem) closed = problem end})
  error(42)
end)
assert(not coroutine.resume(failing) and closed == nil and debug.traceback(failing):find("'error'"))
assert(select(2, coroutine.close(failing)) == 42 and closed == 42)

local _, refusal = coroutine.resume(coroutine.create(table.sort), {1, 2}, coroutine.yield)
assert(refusal == "attempt to yield across a C-call boundary" and not coroutine.isyieldable())
