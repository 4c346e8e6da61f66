-- Builtins whose usual calls a site takes itself, with the unusual calls mixed in.

local function count(...) return select("#", ...), ... end
local function whole(t) return count(table.unpack(t)) end
local function part(t, first, last) return count(table.unpack(t, first, last)) end
local function is(expected, ...)
  local found = table.pack(...)
  for i = 1, found.n do found[i] = tostring(found[i]) end
  assert(table.concat(found, " ") == expected, expected)
end

local defaults = {__index = function(_, key) return key end, __newindex = function() error "not raw" end}
local function raw(t, key, value) return rawget(rawset(t, key, value), key), rawget(t, "other"), rawget(t, 7) end

local function cut(s, first, last) return s:sub(first, last), s:sub(first), s:byte(first), s:byte(first, last) end
local function uncut(s, first, last)
  return s:sub(first + 0.0, last + 0.0), s:sub(first + 0.0), s:byte(first + 0.0),
    s:byte(first + 0.0, last + 0.0)
end
for _, text in ipairs {"abcdef", "", "x"} do
  for first = -7, 7, 2 do
    for last = 7, -8, -3 do
      -- A new site for each, whose first call decides its case.
      local site = load "local s, i, j = ... return s:sub(i, j), s:sub(i), s:byte(i), s:byte(i, j)"
      for _, shift in ipairs {0, 1, -1, 5, -5} do
        local expected = table.pack(uncut(text, first + shift, last - shift))
        for i = 1, expected.n do expected[i] = tostring(expected[i]) end
        is(table.concat(expected, " "), site(text, first + shift, last - shift))
        is(table.concat(expected, " "), cut(text, first + shift, last - shift))
      end
    end
  end
end

local function turns(limit, step)
  local n = 0
  for _ = 1, limit, step do n = n + 1 end
  return n
end

for _ = 1, 20 do
  is("2 a b", whole {"a", "b"})
  is("0", whole {})
  is("3 a nil c", whole {"a", nil, "c"})
  is("2 a 2", whole(setmetatable({"a"}, {__len = function() return 2 end, __index = defaults.__index})))
  is("9 1 2 3 4 5 6 7 8 9", whole {1, 2, 3, 4, 5, 6, 7, 8, 9})
  is("2 a b", part({"a", "b", "c"}, 1, 2))
  is("2 a nil", part({"a"}, 1, 2))
  is("2 b c", part({"a", "b", "c"}, 2, 3))
  is("0", part({"a"}, 1, -1))
  assert(not pcall(whole, 5))

  is("1 nil nil", raw(setmetatable({}, defaults), "key", 1))
  is("nil 2 nil", raw({key = 1, other = 2}, "key", nil))
  is("3 nil 3", raw(setmetatable({}, defaults), 7, 3))
  is("4 nil nil", raw({}, defaults, 4))
  assert(not pcall(raw, "text", "key", 1))

  is("3 3 0 2 0", turns(3.9, 1), turns(3.0, 1), turns(-1e300, 1), turns(-0.5, -1), turns(0 / 0, 1))
  is("5 nil nil", raw({}, false, 5))

  is("3 1", math.max(1, 3, 2), math.min(1, 3, 2))
  is("1.0 1", math.max(1.0, 1, 0, 1), math.min(2, 1, 1.0, 3))
  is("6 -1", math.max(1, 2, 3, 4, 6, 5), math.min(1, 2, 3, 4, 5, -1))
  is("7 7", math.max(7), math.min(7))
  assert(not pcall(math.max) and not pcall(math.min, 1, 2, nil))
end

local function about(a, b) return rawequal(a, b), tostring(a), tonumber(a) end
local function order(a, b) return a < b, a <= b, a > b, a >= b end
local same, long = setmetatable({1, 2}, {__eq = function() return true end, __len = error}), ("x"):rep(40)
local bytes = ""
for byte = 1, 70 do bytes = bytes .. string.char(byte) end
local function block(first, last) return select("#", bytes:byte(first, last)), (select(-1, 0, bytes:byte(first, last))) end
for _ = 1, 20 do
  is("true true nil", about(true, true))
  is("false false nil", about(false, nil))
  is("true nil nil", about(nil, nil))
  is("true 1 1", about(1, 1.0))
  is("false 0x10 16", about("0x10", same))
  is("true 1e1 10.0", about("1e" .. 1, "1e1"))
  is("false 1e nil", about("1e", 1))
  assert(not about(same, {}) and about(same, same) and rawlen(same) == 2 and rawlen "abc" == 3)

  is("false true false true", order("ab", "ab"))
  is("true true false false", order("az", "b"))
  is("false false true true", order("\xff", "\0"))
  is("true true false false", order("", "\0"))
  is("false false true true", order("y" .. long .. long, long))
  is("true true false false", order("a", "ab"))
  assert(not pcall(order, "a", 1))

  is("16 16", block(1, 16))
  is("11 70", block(60, 75))
  is("64 65", block(2, 65))
  is("65 65", block(1, 65))
  is("45.0 -90.0 180.0", math.deg(math.atan(1)), math.deg(math.atan2(-1, 0)), math.deg(math.atan(0.0, -1)))
  is("180.0 true 3 3", math.deg(math.pi), math.rad(90) == math.pi / 2, math.abs(-3), math.abs(3))
end

-- The metatable of booleans counts, even where a site has done without it.
for turn = 1, 20 do
  if turn == 10 then debug.setmetatable(true, {__tostring = function() return "yes" end}) end
  assert(tostring(true) == (turn < 10 and "true" or "yes"))
end
debug.setmetatable(true, nil)

-- One site selects by any position, from lists of any length.
local function selected(position, ...) return (select(position, ...)) end
for _ = 1, 30 do
  for position = 1, 4 do
    assert(selected(position) == nil and selected(position, "a") == ({"a"})[position])
    assert(selected(position, "a", 2, 3.5) == ({"a", 2, 3.5})[position])
  end
end
assert(selected(-1, "a", "b") == "b" and selected(1 << 40, "a", "b") == nil and not pcall(selected, 0, "a"))

-- Either case of `math.abs` may come first, and the least small integer overflows in one of them.
for _, sign in ipairs {1, -1} do
  local absolute = load "return math.abs(...) + 0"
  for turn = 1, 300 do assert(absolute(turn % 2 == 1 and sign * turn or -sign * turn) == turn) end
  assert(absolute(-(1 << 62)) == 1 << 62 and absolute(math.mininteger) == math.mininteger)
end
