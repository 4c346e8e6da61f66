-- Machine code drops the masks and sign extensions whose upper bits nothing needs, and only those.

local WORDS = {0, 1, 0x1234, 0x7fffffff, 0x80000000, 0xdeadbeef, 0xffffffff}
local OTHERS = {1 << 32, 0x123456789a, -1, -0x80000000, (1 << 62) - 1, -(1 << 62), 1 << 62, math.mininteger + 5}

local function unsigned(x) return x & 0xffffffff end
local function signed(x)
  x = unsigned(x)
  return x >= 0x80000000 and x - 0x100000000 or x
end

-- The same through bytes, of which the compiler knows nothing.
local function as(format, x) return (string.unpack(format, (string.pack("<i8", x)))) end
local function low(x) return as("<I4", x) end
local function extended(x) return as("<i4", x) end

-- The code is compiled for words, and then meets the others.
local function agree(f, expected)
  for _, all in ipairs {WORDS, OTHERS} do
    for _, a in ipairs(all) do
      for _, b in ipairs(WORDS) do
        if f(a, b) ~= expected(a, b) then error(("%x, %x"):format(a, b), 2) end
      end
    end
  end
end

agree(function(a, b) return signed(signed(a) + signed(b)) end, function(a, b) return extended(a + b) end)
agree(function(a, b) return unsigned(unsigned(a << 9) * (b ~ 5)) end, function(a, b) return low((a << 9) * (b ~ 5)) end)
agree(function(a, b) return (a % 0x100000000 - b) % 256 end, function(a, b) return as("B", a - b) end)

-- These need the sign, or the zeros above the word.
agree(function(a) return unsigned(signed(a) >> 1) end, function(a) return low(extended(a) >> 1) end)
agree(function(a) return unsigned(unsigned(a) >> 1) end, function(a) return low(a) // 2 end)
agree(function(a) return signed(a) & 0x1ffffffff end, function(a) return extended(a) % (1 << 33) end)
agree(function(a, b) return unsigned(signed(a) // (b + 1)) end, function(a, b) return low(extended(a) // (b + 1)) end)
agree(function(a, b) return unsigned(b << (a & 31)) end, function(a, b) return low(b * (1 << as("B", a) % 32)) end)

-- One use needs all the bits, and one only a few.
local kept = {}
agree(function(a, b)
  local is_high, whole, part = b > 5, a << 40, 1
  kept[1] = whole
  if is_high then part = whole & 0xffffffff end
  return part & 0xff
end, function(a, b)
  assert(kept[1] == a * (1 << 40))
  return b > 5 and 0 or 1
end)

local function rotated(word, count)
  for _ = 1, count do word = word * 2 % (1 << 32) + word // (1 << 31) end
  return word
end

agree(function(a)
  a = unsigned(a)
  return unsigned(a << 7 | a >> 25)
end, function(a) return rotated(low(a), 7) end)
agree(function(a) return (unsigned(a) >> 3) + unsigned(a << 29) end, function(a) return rotated(low(a), 29) end)
agree(function(a, b)
  local word, count = unsigned(a), b % 33
  return unsigned(word << count ~ word >> 32 - count)
end, function(a, b) return rotated(low(a), b % 33) end)

-- No rotations: the upper bits come down, or the counts do not add up.
agree(function(a) return unsigned(a << 7 | a >> 25) end, function(a) return low(a * 128) | low(a // (1 << 25)) end)
agree(function(a)
  a = unsigned(a)
  return unsigned(a << 7 | a >> 24)
end, function(a) return low(a * 128) | low(a) // (1 << 24) end)

-- One site meets a small and a wide operand on each side, in each order.
do
  local small, wide = 0x1234, 0x7000000000000321
  local pairs_of = {{small, small}, {wide, small}, {small, wide}, {wide, wide}}
  for _, operator in ipairs {"+", "-", "*", "~", "&", "|", "//", "%"} do
    local source = "local t = ... return t[1] " .. operator .. " t[2]"
    for order = 0, 4 * 4 * 4 - 1, 5 do
      local site = load(source)
      for digit = 0, 2 do
        local operands = pairs_of[(order >> 2 * digit & 3) + 1]
        local expected = load(("return %d %s %d"):format(operands[1], operator, operands[2]))()
        for _ = 1, 3 do assert(site(operands) == expected) end
      end
    end
  end
end

-- Sign extensions of each width, in both spellings, and forms that only look like one.
do
  local values = {0, 1, -1, 127, 128, 255, 256, 0x7fff, 0x8000, 0x7fffffff, 0x80000000, -0x80000001, 0x1234567890}
  for _, bits in ipairs {2, 8, 16, 31, 32, 33} do
    local sign = 1 << bits - 1
    local function signed(x) x = x % (2 * sign) return x < sign and x or x - 2 * sign end
    for form, expected in pairs {
      ["(x & M ~ S) - S"] = signed,
      ["(x + S) % (M + 1) - S"] = signed,
      ["(x + S & M) - S"] = signed,
      ["((x * 3 & M ~ S) - S) & 3"] = function(x) return x * 3 % 4 end,
      ["((x & M ~ S) - S) >> 40"] = function(x) return signed(x) >> 40 end,
      ["(x & M >> 1 ~ S) - S"] = function(x) return x % sign end,
      ["(x + S + 1) % (M + 1) - S"] = function(x) return signed(x + 1) end,
    } do
      local site = load("local x = ... return " .. form:gsub("[MS]", {M = 2 * sign - 1, S = sign}))
      for _, wide in ipairs {0, 0x7000000000000000} do
        for _, x in ipairs(values) do assert(site(x + wide) == expected(x + wide), form) end
      end
    end
  end
end
