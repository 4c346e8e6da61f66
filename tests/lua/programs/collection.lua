local values, keys = setmetatable({}, {__mode = "v"}), setmetatable({}, {__mode = "k"})
local kept = {}
values.kept, values.lost, values.text = kept, {}, "stays"
do
  local lost = {}
  keys[kept], keys[lost] = {kept}, {lost}
end
collectgarbage()
assert(values.kept == kept and values.lost == nil and values.text == "stays")
assert(next(keys) == kept and next(keys, kept) == nil)

local order = {}
local function leave_three()
  local alive = {}
  for i = 1, 3 do alive[i] = setmetatable({}, {__gc = function() order[#order + 1] = i end}) end
end
leave_three()
collectgarbage()
assert(table.concat(order) == "321")

-- The compiler removes the garbage of these loops, which is all that could end them.
for _ = 1, 3 do
  local done, turns = false, 0
  setmetatable({}, {__gc = function() done = true end})
  repeat
    local _ = function() return turns end
  until done
  values.gone = {}
  repeat
    local _ = {}
    turns = turns + 1
  until not values.gone
end

-- That holds whatever else they do, and wherever the garbage is made.
for _, body in ipairs {
  "repeat local _ = n .. n .. n n = n + 1 until not values.gone",
  "repeat local _ = {} n = n + 1 if n % 3 == 0 then list[n % 2 + 1] = n end until not values.gone",
  "repeat for _ = 1, 3 do local _ = {} end n = list[n % 2 + 1] until not values.gone",
  "for _ = 1, 1 << 50 do local _ = {} if not values.gone then break end end",
  "for _ = 1, 1 << 50 do local _ = {} if not values.gone then return end end",
  "local function wait() local _ = {} if values.gone then return wait() end end wait()",
} do
  values.gone = {}
  assert(load("local values, list = ..., {1, 2} n = 0 " .. body, "=wait", "t", {}))(values)
end

-- Finalizers run though compiling empties the nursery before it is ever full.
do
  local done = false
  setmetatable({}, {__gc = function() done = true end})
  local churn = "local kept for i = 1, 3000 do kept = {i, i} end return kept"
  repeat load(churn)() until done
end

-- While the collector is stopped the count only grows, though compiling needs collections.
collectgarbage "stop"
for round = 1, 20 do
  local before = collectgarbage "count"
  load "for _ = 1, 3000 do garbage = {} end" ()
  assert(collectgarbage "count" >= before, round)
end
collectgarbage "restart"

-- Compiled code does not hold a weak field, whether its table was weak from the start or not.
for _, weak_from in ipairs {1, 2800} do
  assert(load [[
    local weak_from = ...
    local strong = setmetatable({}, {__gc = function(object) revived = object end})
    local cache = {[weak_from == 1 and "early" or "late"] = strong}
    local has = coroutine.wrap(function()
      while true do coroutine.yield((cache.early or cache.late) ~= nil) end
    end)
    for turn = 1, 3000 do
      if turn == weak_from then setmetatable(cache, {__mode = "v"}) end
      assert(has())
    end
    collectgarbage()
    assert(has())
    strong = nil
    collectgarbage()
    assert(not has() and revived)
  ]])(weak_from)
end

-- Nor does a temporary of a suspended coroutine.
values.passing = {}
local waiting = coroutine.wrap(function() coroutine.yield(values.passing ~= nil) end)
waiting()
collectgarbage()
assert(values.passing == nil)

-- The garbage is made between a merge and a branch, and the wait takes only the way that was rare before.
do
  local done = false
  local function wait(common)
    local turns, sum = 0, 0
    while not done do
      turns = turns + 1
      local flag
      if turns < common then flag = true else flag = false end
      local _ = {}
      if flag then sum = sum + 1 else sum = sum + 2 end
      if turns == 20 and common > 0 then return end
    end
  end
  for _ = 1, 30 do wait(18) end
  collectgarbage()
  setmetatable({}, {__gc = function() done = true end})
  wait(0)
end
