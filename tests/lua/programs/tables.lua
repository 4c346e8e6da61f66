local function count(t)
  local n = 0
  for _ in pairs(t) do n = n + 1 end
  return n
end

for _ = 1, 30 do
  local key, t = {}, {10, 20, nil, 40, name = "x", [2.5] = "half", [true] = "yes"}
  t[key], t[5.0], t[1 << 62] = "table", 50, "wide"
  assert(#t == 5 and t[5] == 50 and t[2 ^ 62] == "wide" and t[key] == "table" and count(t) == 9)
  for k in pairs(t) do t[k] = nil end
  assert(next(t) == nil)

  local order = {}
  local function note(x) order[#order + 1] = x return x end
  local mixed = {note(1), {a = note(2)}, k = note(3), ({note(4)})[1], [1] = note(5), table.unpack {6, 7}}
  assert(table.concat(order) == "12345" and mixed[1] == 1 and mixed[2].a == 2 and mixed[3] == 4 and #mixed == 5)
end

local Base = {}
Base.__index = Base
function Base:name() return "base" end
local Derived = setmetatable({}, Base)
Derived.__index = Derived
local object = setmetatable({}, Derived)
local names = {}
for i = 1, 250 do
  if i == 51 then function Derived:name() return "derived" end end
  if i == 101 then object.name = function() return "own" end end
  if i == 151 then object.name, Derived.name = nil, nil end
  if i == 201 then setmetatable(object, {__index = function() return function() return "any" end end}) end
  names[object:name()] = (names[object:name()] or 0) + 1
end
assert(names.base == 100 and names.derived == 50 and names.own == 50 and names.any == 50)

local stored, guarded = {}, setmetatable({}, {})
for i = 1, 100 do
  if i == 51 then getmetatable(guarded).__newindex = stored end
  guarded[i], guarded.last = i, i
  guarded.last = nil
end
assert(#guarded == 50 and stored[51] == 51 and count(stored) == 50)

local Vector = {}
local function vector(x) return setmetatable({x = x}, Vector) end
function Vector.__add(a, b) return vector(a.x + (tonumber(b) or b.x)) end
function Vector.__eq(a, b) return a.x == b.x and 1 or nil end
function Vector.__lt(a, b) return a.x < b.x end
function Vector.__len(a) return a.x end
function Vector.__call(a, ...) return a.x, ... end
function Vector.__concat(a, b) return (type(a) == "table" and a.x or a) .. (type(b) == "table" and b.x or b) end
for i = 1, 50 do
  local v = vector(i)
  assert((v + 1 == vector(i + 1)) == true and (v == vector(0)) == false and v < v + v and v <= v and #v == i)
  assert(select("#", v(nil, nil)) == 3 and "<" .. 1 .. v .. ">" .. 2 == "<1" .. i .. ">2")
end

local list = {}
for i = 1, 300 do table.insert(list, i % 2 == 0 and 1 or #list + 1, i * 7919 % 301) end
table.sort(list, function(a, b) return a > b end)
for i = 2, #list do assert(list[i - 1] > list[i]) end
assert(table.remove(list, 1) == 300 and table.remove(list) == 1 and #list == 298)
assert(table.concat(table.move({1, 2, 3}, 1, 3, 2), ",") == "1,1,2,3" and table.pack(nil, nil).n == 2)

-- The length follows pushes and pops of any number, whether the elements fill their space or not.
for _ = 1, 30 do
  local stack, height = {1, 2, 3}, 3
  for turn = 1, 120 do
    for _ = 1, turn % 4 do
      height = height + 1
      stack[height] = turn
    end
    assert(#stack == height)
    for _ = 1, math.min(height, turn % 3 + turn // 100 * 20) do
      stack[height] = nil
      height = height - 1
    end
    assert(#stack == height)
  end
  assert(height == 0)
end

-- A table of counters gets an `__index` after it has been asked for many names that it lacks.
do
  local counts = {}
  local function bump(name) counts[name] = (counts[name] or 0) + 1 end
  for i = 1, 6000 do bump("n" .. i % 3000) end
  assert(counts.n7 == 2)
  counts.n7 = nil
  setmetatable(counts, {__index = function() return 10 end})
  bump "n7"; bump "other"; bump "n8"
  assert(counts.n7 == 11 and counts.other == 11 and counts.n8 == 3)
end

-- Sites that have met many layouts with no metatable still notice one, also when it comes in mid-loop.
do
  local function visit(t, key, index)
    t[key], t[index] = 1, 2
    return t[key .. "?"], t[index + 50], #t
  end
  local odd = {__index = function() return "absent" end, __newindex = function() end, __len = function() return -1 end}
  for turn = 1, 3000 do
    local t = {}
    for field in ("abcdefghijkl"):sub(1, turn % 12):gmatch(".") do t[field] = true end
    for round = 1, 3 do
      if round == 2 and turn % 5 == 0 then setmetatable(t, odd) end
      if round == 3 and turn % 10 == 0 then setmetatable(t, nil) end
      local name, element, length = visit(t, "key" .. round, round * 100)
      if getmetatable(t) then
        assert(name == "absent" and element == "absent" and length == -1)
        assert(not rawget(t, "key" .. round) and not rawget(t, round * 100))
      else
        assert(name == nil and element == nil and length == 0 and t["key" .. round] == 1 and t[round * 100] == 2)
      end
    end
  end
end

-- Traversals pass over long gaps, and from each part of a table to the next.
do
  local gapped = {}
  for i = 1, 9000 do gapped[i] = i end
  for i = 2, 8999 do gapped[i] = nil end
  gapped[-5], gapped.name, gapped[true] = 1, 2, 3
  for turn = 1, 30 do
    for _, case in ipairs {{{}, 0}, {{x = 1}, 1}, {{[0] = 1, 2}, 3}, {setmetatable({}, {}), 0}, {gapped, 9007}} do
      local t, by_pairs, by_next = case[1], 0, 0
      for _, value in pairs(t) do by_pairs = by_pairs + value end
      local key, value = next(t)
      assert((key == nil) == (case[2] == 0) and select("#", next(t)) == (key == nil and 1 or 2))
      while key ~= nil do
        by_next = by_next + value
        key, value = next(t, key)
      end
      assert(by_pairs == case[2] and by_next == case[2] and not pcall(next, t, turn + 0.5))
    end
  end
end

-- A loop that counts down leaves its table at either end.
for _, case in ipairs {{8, 1, 36}, {9, 1, 36}, {8, 0, 36}, {100, -3, 36}, {3, 4, 0}} do
  local function sum(t, from, to)
    local total = 0
    for i = from, to, -1 do total = total + (t[i] or 0) end
    return total
  end
  local list = {1, 2, 3, 4, 5, 6, 7, 8}
  for _ = 1, 20 do assert(sum(list, 8, 1) == 36) end
  assert(sum(list, case[1], case[2]) == case[3])
end

-- `table.concat` copies strings in one piece at once, and others one by one.
do
  local long = ("x"):rep(2000)
  local list = {[0] = "zero", "", "a", "sixteen bytes...", long:sub(2), 7, long .. "y", "z"}
  for first = 0, 8 do
    for last = first - 2, 7 do
      local expected = ""
      for i = first, last do expected = expected .. list[i] .. (i < last and ", " or "") end
      assert(table.concat(list, ", ", first, last) == expected)
    end
  end
  assert(not pcall(table.concat, list, "", 7, 8) and not pcall(table.concat, list, "", 1, math.maxinteger))
end

-- A site of `table.unpack` that has loaded the elements itself meets other lengths.
do
  local function last(t) return select("#", table.unpack(t)), (select(-1, 0, table.unpack(t))) end
  for _, length in ipairs {16, 17, 15, 0} do
    local t = {}
    for i = 1, length do t[i] = i end
    for _ = 1, 20 do
      local count, value = last(t)
      assert(count == length and value == length)
    end
  end
end

-- A constructor evaluates its fields in order, wherever the keyed ones stand.
for _ = 1, 5 do
  local count = 0
  local function next_number() count = count + 1 return count, "more" end
  local t = {next_number(), tag = next_number(), count, [0] = {next_number(), n = count, count}, [-1] = "x", next_number()}
  assert(table.concat(t, " ") == "1 2 4 more" and t.tag == 2 and t[-1] == "x")
  assert(t[0][1] == 3 and t[0].n == 3 and t[0][2] == 3 and #t[0] == 2)
  t = {tag = "first", (next_number()), tag = next_number(), nil, 3, [0] = nil, last = next_number()}
  assert(t[1] == 5 and t.tag == 6 and t[2] == nil and t[3] == 3 and t[0] == nil and t.last == 7 and #t == 3)
  t = {[1] = "keyed", [0] = 0, "positional"}
  assert(t[1] == "positional")
end

-- A whole float is the key of an integer whether that is present or not, and a metatable that comes later is heard.
do
  local t = {[1] = "a", [4] = "b", [1.5] = "c"}
  local function get(key) return t[key] end
  for turn = 1, 50 do
    assert(get(2.0) == nil and get(1.0) == "a" and get(-turn + 0.0) == nil and get(4.0) == "b" and get(3) == nil)
  end
  assert(get(1.5) == "c" and get(2.5) == nil and get(0 / 0) == nil)
  setmetatable(t, {__index = function(_, key) return math.type(key) end})
  assert(get(2.0) == "float" and get(3) == "integer")
end

-- A method is found through any number of classes, and a nearer one takes over.
for _, depth in ipairs {8, 23, 24, 40} do
  local classes = {{name = "root"}}
  for i = 1, depth do classes[i + 1] = setmetatable({}, {__index = classes[i]}) end
  local name_of = load("return (...).name -- " .. depth)
  for _ = 1, 5 do assert(name_of(classes[depth + 1]) == "root") end
  classes[depth // 2].name = "middle"
  assert(name_of(classes[depth + 1]) == "middle")
end
