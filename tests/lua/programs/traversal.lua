-- `pairs` in machine code against `next`, for each part of a table and each kind of key.

local function by_next(t)
  local entries, key, value = {}, next(t)
  while key ~= nil do
    entries[#entries + 1] = {key, value}
    key, value = next(t, key)
  end
  return entries
end

local function check(t, count)
  local expected, seen = by_next(t), 0
  for key, value in pairs(t) do
    seen = seen + 1
    assert(key == expected[seen][1] and math.type(key) == math.type(expected[seen][1]))
    assert(value == expected[seen][2] and rawget(t, key) == value)
  end
  assert(seen == count and #expected == count)
  assert((next(t)) == (expected[1] or {})[1])
end

local function filled(count, key_of)
  local t = {}
  for i = 1, count do t[key_of(i)] = i end
  return t
end

local named = {}
for i = 1, 40 do named[i] = ("t.name%d = %d"):format(i, i) end
local add_names = load("local t = ... " .. table.concat(named, " ") .. " return t")

for round = 1, 6 do
  check({}, 0)
  check({1, 2, 3}, 3)
  check({[0] = 0, 1, nil, 3, false}, 4)
  check({nil, 2}, 1)
  check({a = 1, b = nil, c = false}, 2)
  check(setmetatable({}, {}), 0)
  check(add_names(setmetatable({1, 2}, {})), 42)
  check(filled(30, function(i) return i * 1000 - 9000 end), 30)
  check(filled(40, function(i) return ("\xff"):rep(i - 1) end), 40)
  check(filled(20, function(i) return i + 0.5 end), 20)
  check(filled(20, function(i) return math.maxinteger - i end), 20)
  local mixed = filled(20, function(i) return i % 2 == 0 and {} or "key" .. i * round end)
  mixed[true], mixed[1], mixed[-1] = 1, 1, 1
  check(mixed, 23)

  -- Keys may be cleared on the way, and come back later.
  local cleared = {}
  for key in pairs(mixed) do
    mixed[key] = nil
    cleared[#cleared + 1] = key
  end
  check(mixed, 0)
  collectgarbage()
  for count, key in ipairs(cleared) do
    assert(mixed[key] == nil)
    mixed[key] = count
    check(mixed, count)
  end
end

-- Long keys that are equal, but not always the same string.
local counts, stem = {}, ("long"):rep(5)
local kept = {stem .. 1, stem .. 2, "short"}
for i = 1, 90 do
  local key = i % 2 == 0 and kept[i % 3 + 1] or kept[i % 3 + 1] .. ""
  counts[key] = (counts[key] or 0) + 1
  assert(counts[stem .. 3] == nil)
end
check(counts, 3)
assert(counts[stem .. 1] == 30 and counts[stem .. 2] == 30 and counts.short == 30)
