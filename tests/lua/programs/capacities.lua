-- A site that has learnt to give its tables space for elements makes tables that are like any other.

local function list(count)
  local t = {}
  assert(#t == 0 and next(t) == nil and t[0] == nil and t[1] == nil and rawlen(t) == 0)
  for i = 1, count do t[#t + 1] = i end
  return t
end

local function pair_and(count)
  local t = {"a", nil, "c"}
  for i = 4, count do t[i] = i end
  return t
end

local function keys(t)
  local count = 0
  for _ in pairs(t) do count = count + 1 end
  return count
end

for round = 1, 400 do
  local count = round <= 40 and 20 or round % 50
  local t = list(count)
  assert(#t == count and keys(t) == count and select("#", table.unpack(t)) == count)
  t[0], t[-1], t[1000], t.name = 0, -1, 1000, "t"
  assert(#t == count and keys(t) == count + 4)
  for i = count, 1, -1 do assert(table.remove(t) == i) end
  assert(#t == 0 and keys(t) == 4)

  local fallback = setmetatable(list(count), {__index = function(_, key) return -key end})
  assert(fallback[count + 1] == -count - 1)

  local holed = pair_and(count)
  assert(holed[2] == nil and keys(holed) == math.max(count - 1, 2) and holed[#holed + 1] == nil)
end
