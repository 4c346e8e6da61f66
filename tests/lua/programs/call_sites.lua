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
