-- Text keys that are made from data, and short parts of strings.

local text = "ab\0cdefg\255hijklmnopqrstuvwxyz0123456789"

local function by_bytes(s, first, last)
  return string.char(s:byte(first, last))
end

-- Each gets a site of its own, which first meets a short part.
for _, subject in ipairs {text, text:sub(1, 8), text:sub(1, 9), text .. text .. text} do
  local cut = load "local s, first, last = ... return (s:sub(first, last))"
  for _ = 1, 10 do assert(cut(subject, 2, 3) == "b\0") end
  for _, length in ipairs {2, 1, 7, 8, 9, 15, 16, 17, 24, 48, 49, 0, -1} do
    for first = -1, math.min(#subject, 20) + 1 do
      local part, last = cut(subject, first, first + length - 1), first + length - 1
      local expected = by_bytes(subject, first, last)
      assert(part == expected and #part == #expected and ({[expected] = true})[part])
    end
  end
end

local names = {"", "a", "a\0", "x", "then", "function", "functions", "fifteen_bytes__", "sixteen_bytes___"}
for length = 2, 18 do names[#names + 1] = text:sub(1, length) end

local function made(name)
  return by_bytes(name, 1, -1)
end

local function fields()
  local t = {a = 0, x = 0, ["then"] = 0, ["function"] = 0, functions = 0, fifteen_bytes__ = 0, sixteen_bytes___ = 0}
  for name in pairs(t) do t[name] = nil end
  return t
end

local function overflowing()
  local t = {}
  for name in ("bcdefghijklmnopqrstuvwxyza"):gmatch(".") do t[name] = 1 t[name] = nil end
  return t
end

-- Values that need the write barrier, and others.
local values = {
  function(n) return n end, function(n) return {n} end, function(n) return n * 1e200 end,
  function() return nil end, function() return false end, tostring,
}

for _, new in ipairs {function() return {} end, fields, overflowing} do
  for _, count in ipairs {2, 7, #names} do
    local get = load "local t, key = ... return t[key]"
    local set = load "local t, key, value = ... t[key] = value"
    local tables, models, seed = {new(), new()}, {{}, {}}, count
    for turn = 1, 600 do
      seed = (seed * 1103515245 + 12345) % 2147483648
      local which, index = seed // 7 % 2 + 1, seed // 256 % count + 1
      local key = seed // 64 % 2 == 0 and names[index] or made(names[index])
      assert(get(tables[which], key) == models[which][index])
      local value = values[turn < 200 and 1 or seed // 65536 % #values + 1](turn)
      set(tables[which], key, value)
      models[which][index] = value
      if turn % 250 == 0 then collectgarbage() end
    end
  end
end

-- A store by a computed key reaches code that has taken the field for a constant.
local settings = {limit = 1, other = 1, third = 1}
local function limit() return settings.limit end
local function assign(key, value) settings[key] = value end
for turn = 1, 300 do
  assign(made "other", turn)
  assign(made "third", turn)
  assign(made "limit", 1)
  assert(limit() == 1)
end
assign(made "limit", 2)
assert(limit() == 2)

-- A key that a shape lacked is found once the table has it, and a metatable is asked until then.
local words, fallback = {["if"] = 1, ["do"] = 2}, {}
local function kind(word) return words[word] end
for _ = 1, 100 do
  assert(kind(made "if") == 1 and kind(made "do") == 2 and kind(made "not_yet") == nil)
end
words[made "not_yet"], fallback.inherited = 3, 4
assert(kind(made "not_yet") == 3 and kind(made "inherited") == nil)
setmetatable(words, {__index = fallback})
assert(kind(made "inherited") == 4 and kind(made "if") == 1)

-- A weak table loses a value that was found before.
local weak = setmetatable({}, {__mode = "v"})
local function cached(key) return weak[key] end
local held = {}
weak[made "held_key"] = held
for _ = 1, 100 do assert(cached(made "held_key") == held) end
held = nil
collectgarbage()
assert(cached(made "held_key") == nil)

-- One site meets objects of many shapes, whose method is their own, or up to four tables away.
local Root = {}
local classes = {Root}
for depth = 2, 4 do classes[depth] = setmetatable({}, {__index = classes[depth - 1]}) end
local objects = {}
for i = 1, 24 do
  objects[i] = setmetatable({[("abcdefghijklmnopqrstuvwx"):sub(i, i)] = i}, {__index = classes[i % 4 + 1]})
end
local function all_say(expected)
  for _ = 1, 10 do
    for i, object in ipairs(objects) do
      assert(object.say == expected(i) and object[made "say"] == expected(i))
    end
  end
end
Root.say = "root"
all_say(function() return "root" end)
classes[3].say = "third"
all_say(function(i) return i % 4 >= 2 and "third" or "root" end)
classes[3].say, objects[5].say = nil, false
getmetatable(objects[6]).__index = function() return "function" end
setmetatable(objects[7], nil)
all_say(function(i)
  if i == 5 then return false elseif i == 6 then return "function" elseif i ~= 7 then return "root" end
end)

-- Keys that go by identity, while they move, in plain tables and in weak ones.
for _, metatable in ipairs {false, {__mode = "k"}, {__index = function() end}} do
  local get = load "local t, key = ... return t[key]"
  local set = load "local t, key, value = ... t[key] = value"
  local t, keys, model = setmetatable({}, metatable or nil), {}, {}
  for turn = 1, 900 do
    local index = turn * 7 % 12 + 1
    if not keys[index] or turn % 50 == 0 then
      keys[index] = index < 9 and {} or index < 11 and function() return turn end or coroutine.create(print)
      model[index] = nil
    end
    assert(get(t, keys[index]) == model[index])
    model[index] = values[turn < 300 and 1 or turn // 5 % #values + 1](turn)
    set(t, keys[index], model[index])
    if turn % 400 == 0 then collectgarbage() end
  end
end

-- Tables with defaults, which get a new shape with each key, while their metamethods come and go.
do
  local defaults, stores = {__index = function(_, key) return #key end}, 0
  local function count(t, key) t[key] = t[key] + 1 end
  local function trap(t, key, value) stores = stores + 1; rawset(t, key, value) end
  for turn = 1, 300 do
    local t, base = setmetatable({}, defaults), turn > 250 and 100 or nil
    if turn == 251 then defaults.__index = function() return 100 end end
    defaults.__newindex, stores = turn % 100 == 0 and trap or nil, 0
    for round = 1, 2 do
      for i = 1, 12 do
        local key = ("k"):rep((i * turn) % 13 + 1) .. i
        count(t, key)
        assert(rawget(t, key) == (base or #key) + round)
      end
    end
    assert(stores == (turn % 100 == 0 and 12 or 0))
  end
end

-- Tables with many named keys, which begin alike and then part.
local function named(count, tail)
  local lines = {"local t = {}"}
  for index = 1, count do lines[#lines + 1] = ("t.%s%d = %d"):format(index > 100 and tail or "k", index, index) end
  return load(table.concat(lines, "\n") .. "\nreturn t, function() return t." .. tail .. "290 end")()
end
local many, read = named(300, "a")
for _, case in ipairs {{many, 300, "a"}, {(named(120, "a")), 120, "a"}, {(named(300, "b")), 300, "b"}} do
  local t, count, tail = table.unpack(case)
  collectgarbage()
  for index = 101, 301 do
    assert(t[tail .. index] == (index <= count and index or nil) and t[(tail == "a" and "b" or "a") .. index] == nil)
  end
  local sum = 0
  for key, value in pairs(t) do sum = sum + value + t[key] end
  assert(sum == count * (count + 1) and t.k30 == 30 and t.k70 == 70)
end
for turn = 1, 300 do
  if turn == 200 then many[made "a290"] = -1 end
  assert(read() == (turn < 200 and 290 or -1))
end

-- The fields of so large a table are in a vector that the collector scans by cards.
do
  local large, tiny = named(600, "a"), 2^-1000
  local set = load "local t, value, float = ... t.a595, t.a400 = value, float * 2"
  collectgarbage()
  for turn = 1, 40 do
    set(large, {turn}, tiny * turn)
    for count = 1, 2000 do many.garbage = {count} end
    assert(large[made "a595"][1] == turn and large[made "a400"] == tiny * turn * 2)
  end
end

-- A site that has only met absent keys still finds those in fields, of any length and however they were made.
local huge = ("h"):rep(1500)
for _, usual in ipairs {{}, fields(), {[made "made first"] = 1}, {a = 1, [made "made second"] = 2}} do
  local get = load "local t, key = ... return t[key]"
  for turn = 1, 100 do assert(get(usual, "absent" .. turn) == nil) end
  local named = load("return {x = 1, sixteen_bytes___ = 2, " .. huge .. " = 3}")()
  for _ = 1, 2 do
    assert(get(named, made "x") == 1 and get(named, made "sixteen_bytes___") == 2)
    assert(get(named, ("h"):rep(700) .. ("h"):rep(800)) == 3 and get(named, huge .. "h") == nil)
    named[made "made later"] = 4
    assert(get(named, made "made later") == 4)
  end
end

-- Sites that first meet only tables whose keys are no texts, few or very many.
for _, count in ipairs {4200, 1} do
  local function floats()
    local t = {}
    for i = 1, count do t[i + 0.5] = i end
    return t
  end
  local get, set = load "local t, key = ... return t[key]", load "local t, key = ... t[key] = key"
  local unchanged = floats()
  for key in ("abcdefgh"):gmatch "." do
    local t = floats()
    set(t, key)
    assert(get(unchanged, key) == nil and rawget(t, key) == key)
  end
end
