for _ = 1, 10 do
  assert(("key = value"):match("^(%w+)%s*=%s*(%w+)$") == "key" and ("a.b"):find(".", 1, true) == 2)
  assert(("abc"):gsub("", "-") == "-a-b-c-" and ("abc"):gsub("%w", {a = 1, b = false}) == "1bc")
  assert(("one two"):gsub("(%w+)", string.upper, 1) == "ONE two" and ("ab"):gsub("(a)(b)", "%2%1%%") == "ba%")
  local words = {}
  for position, word in ("x yy zzz"):gmatch("()(%a+)") do words[#words + 1] = position .. word end
  assert(table.concat(words, " ") == "1x 3yy 6zzz")
  local named = setmetatable({}, {__tostring = function() return "it" end})
  assert(("%5s|%-4d|%.2f|%x|%q"):format(named, 7, 1 / 3, 255, "\n") == '   it|7   |0.33|ff|"\\\n"')
  assert(("\xff\0a"):reverse() == "a\0\xff" and #("\xff" .. 1.5) == 4 and ("hello"):sub(-3, -2) == "ll")
  assert(("ab"):rep(3, ",") == "ab,ab,ab" and select("#", ("abc"):byte(1, -1)) == 3 and not ("a"):byte(2))
  assert(select(2, string.unpack("<i2z", string.pack("<i2z", -2, "text"))) == "text")
  assert(utf8.len("né€") == 3 and utf8.offset("né€", 3) == 4 and utf8.char(8364) == "€" and not utf8.len("\xff"))
end

local base <const> = 40
local step = 0
local function bump(by) step = (step or base) + by return step end
local copy = load(string.dump(bump), "copy", "b", nil)
assert(copy(2) == 42 and step == 0 and debug.getinfo(copy).linedefined == debug.getinfo(bump).linedefined)

assert(os.date("!%Y-%m-%d %H:%M", 86400 * 365) == "1971-01-01 00:00")

-- A long part shares the bytes of its whole, and acts as any other string.
do
  local whole = ("é\0xyz"):rep(2000)
  local rest, copy = whole:sub(7), ("é\0xyz"):rep(1999)
  local inner = rest:sub(2, -2)
  assert(rest == copy and ({[copy] = true})[whole:sub(7)] and #inner == #copy - 2)
  assert(inner:byte(1) == 0xa9 and inner:byte(5000) == copy:byte(5001) and not utf8.len(inner))
  assert("é\0xyz" .. whole:sub(7) == whole and whole:sub(1, -7) .. "é\0xyz" == whole)
  local words = 0
  while #whole > 0 do whole, words = whole:sub(whole:find("z", 1, true) + 1), words + 1 end
  assert(words == 2000)
end

-- A site with a constant pattern still looks at `plain` each time.
for turn = 1, 3000 do
  local is_plain = turn % 3 == 0
  assert(("ab a."):find("a.", 1, is_plain) == (is_plain and 4 or 1))
  assert(("ab a."):match("a.", 1, is_plain) == "ab")
end

-- A site that always unpacks the same integers gives what any other does, up to the end of the data.
do
  local data = ("\x80\1\xfe\x7f\0\xff\x93"):rep(9)
  local function outcome(...) return table.concat({select(2, ...)}, " "):gsub("^.*%(", "") end
  for _, format in ipairs {"<bBhHi4I4i8", ">bBhHi4I4I8", "x>i2 <i2xx", "x", "<!4bi4", ">I3b"} do
    local constant = load(("local data, at = ... return string.unpack(%q, data, at)"):format(format))
    for _ = 1, 40 do
      for at = -3, #data + 2 do
        assert(outcome(pcall(constant, data, at)) == outcome(pcall(string.unpack, format .. (" "):rep(64), data, at)))
      end
    end
  end
end

-- A short part at any offset equals the same bytes from elsewhere, also as a key.
do
  local whole, keys = "0123456789\0\255abcdefghijklmnopqrstu", {}
  for _ = 1, 3 do
    for first = 1, #whole do
      for last = first, #whole do
        local part, copy = whole:sub(first, last), string.char(whole:byte(first, last))
        keys[copy] = first
        assert(part == copy and #part == last - first + 1 and keys[part] == first)
        keys[part] = nil
        assert(keys[copy] == nil)
        keys[part] = last
        assert(keys[copy] == last)
      end
    end
  end
end

-- Every code is checked, however many there are.
for count = 1, 40 do
  local codes = {("\255"):rep(count):byte(1, -1)}
  assert(string.char(table.unpack(codes)) == ("\255"):rep(count))
  codes[count] = 256
  local _, message = pcall(string.char, table.unpack(codes))
  assert(message:find("#" .. count .. " ", 1, true) and message:find("value out of range"))
end
assert(string.char() == "" and table.concat({1, 2.5, "x", 2^63, math.mininteger}, " ")
  == "1 2.5 x 9.2233720368548e+18 -9223372036854775808")

-- Machine code compares with the text of a short constant.
do
  local texts = {"", "\0", "a", "a\0", "abcd", "abcdefgh", "abcdefgh\0", "abcdefghi", "abcdefghijklmno", "abcdefghijklmnop"}
  texts[#texts + 1] = ("abcdefgh"):rep(200) .. ("i"):rep(200)
  for wanted = 1, #texts - 1 do
    local is = load(("local s = ... return s == %q, %q ~= s"):format(texts[wanted], texts[wanted]))
    for _ = 1, 10 do
      for index, text in ipairs(texts) do
        local same, differs = is((text .. "!"):sub(1, -2))
        assert(same == (index == wanted) and differs ~= same)
      end
    end
  end
end

-- A site that runs `tostring` in place still heeds a metamethod that comes later.
for _, value in ipairs {"text", 42, -2.5, math.mininteger} do
  local show = load("return tostring((...))", "=show " .. value)
  local plain, own = "" .. value, getmetatable(value)
  for _ = 1, 30 do assert(show(value) == plain) end
  local metatable = own or {}
  metatable.__tostring = function() return "mine" end
  debug.setmetatable(value, metatable)
  assert(show(value) == "mine")
  metatable.__tostring = nil
  debug.setmetatable(value, own)
  assert(show(value) == plain)
end
assert(tostring({}):match("^table: 0x" .. ("%x"):rep(12) .. "$"))

-- One site with a constant pattern, and each kind of replacement.
do
  local function both(subject, replacement) return subject:gsub("%d", replacement) end
  local function first(subject, replacement) return (subject:gsub("%d", replacement)) end
  local long = ("x"):rep(300)
  local cases = {
    {"a1b2", "<%0>", "a<1>b<2>", 2},
    {"none", "%", "none", 0},
    {"a1", 7, "a7", 1},
    {"1 2", {["1"] = "one"}, "one 2", 2},
    {"1 2", setmetatable({}, {__index = function(_, key) return key .. key end}), "11 22", 2},
    {"none", error, "none", 0},
    {long .. "3", function(digit) return digit + 1 end, long .. "4", 1},
  }
  for _ = 1, 5 do
    for _, case in ipairs(cases) do
      local text, count = both(case[1], case[2])
      assert(text == case[3] and count == case[4] and first(case[1], case[2]) == text)
    end
    assert(select(2, pcall(first, "none", true)):find("string/function/table expected, got boolean"))
    assert(select(2, pcall(first, "1", "%")):find("invalid use of '%%' in replacement string"))
  end
end

-- More parts than a concatenation has operands for.
for _, part in ipairs {"s", 12, 0.5, math.maxinteger, ("y"):rep(70)} do
  local joined = part .. "," .. part .. "," .. part .. "," .. part .. "," .. part .. "," .. part
  assert(joined == table.concat({part, part, part, part, part, part}, ","))
end

-- The first call of a site is out of bounds.
for _, first in ipairs {0, 7, -7, math.maxinteger - 1, math.mininteger} do
  for span = 0, 1 do
    local cut = load("local s, i, j = ... return (s:sub(i, j))", "=cut " .. first .. " " .. span)
    for _, i in ipairs {first, 1, 2, 5, 6, -1, -2, -6, 0, 3} do
      local from, to, expected = i < 0 and 6 + i or i, i + span < 0 and 6 + i + span or i + span, ""
      for at = 1, 5 do expected = expected .. (at >= from and at <= to and string.char(96 + at) or "") end
      assert(cut("abcde", i, i + span) == expected)
    end
  end
end

for _, text in ipairs {"", "a", "ab", "abcde"} do
  for _, separator in ipairs {"", ",", " - "} do
    local parts = {}
    for count = 0, 9 do
      assert(text:rep(count, separator) == table.concat(parts, separator))
      assert(({[table.concat(parts, separator):upper()] = true})[text:upper():rep(count, separator)])
      parts[count + 1] = text
    end
  end
end
