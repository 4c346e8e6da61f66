-- Machine code drops the masks, tests and boxes that the ranges of integers make needless, and only those.

local function often(f, usual, cases)
  for _ = 1, 30 do f(usual) end
  for argument, result in pairs(cases) do assert(f(argument) == result, argument) end
end

local function signed(x)
  x = x & 0xffffffff
  return x >= 0x80000000 and x - 0x100000000 or x
end
for i = -3, 3 do signed(i) end
often(function(x) return signed((x & 0xffffffff) >> 1) end, 5, {[-1] = 0x7fffffff})
often(function(x) return signed((x & 0xffffffff) >> 0) end, 5, {[-1] = -1, [0x80000000] = -0x80000000})
often(function(x) return signed((x & 0xffff) << 16) end, 5, {[0x7fff] = 0x7fff0000, [0x8000] = -0x80000000})

-- A mask with a gap, and one that a sum can pass.
often(function(x) return x & 7 & 0xfd end, 1, {[7] = 5})
often(function(x) return (x & 0xff) + 1 & 0xff end, 1, {[255] = 0})

-- Results on each side of the widest integer that needs no box.
often(function(x) return (x & 1) << 61 end, 0, {[1] = 1 << 61})
often(function(x) return (x & 1) << 62 end, 0, {[1] = 1 << 62})
often(function(x) return (x & 3) << 62 end, 0, {[3] = -(1 << 62), [2] = math.mininteger})
often(function(x) return x >> 1 end, 4, {[-1] = math.maxinteger})
often(function(x) return (x & 0xffffffff) * (x & 0xffffffff) end, 3, {[0xffffffff] = -0x1ffffffff})

-- Counts that only seem to be in range.
often(function(n) return 1 << (n & 127) end, 3, {[64] = 0, [63] = math.mininteger})
often(function(n) return -1 >> 64 - (n & 63) end, 8, {[0] = 0, [1] = 1})
often(function(text) return string.unpack("<i2", text) >= 0 end, "\1\0", {["\0\x80"] = false})
often(function(text) return string.unpack("<I8", text) >= 0 end, ("\1"):rep(8), {[("\xff"):rep(8)] = false})

-- Products that cannot be small, in code that the profile says they are.
local function power(x, least) return x >= least and x * x * x * x or 0 end
for i = 1, 30 do power(i % 10, 5) end
often(function(x) return (power(x, 1 << 61)) end, 3, {[(1 << 61) + 1] = (1 << 63) + 1})

-- Powers of two whose masks fit no instruction.
often(function(x) return x % (1 << 30) end, 5, {[-1] = (1 << 30) - 1, [(1 << 30) + 7] = 7})
often(function(x) return x % 4294967296 end, 5, {[-1] = 0xffffffff, [0x1234567890] = 0x34567890})
often(function(x) return x % (1 << 61) end, 5, {[-1] = (1 << 61) - 1, [(1 << 61) + 3] = 3})
often(function(x) return x // 4294967296 end, 5, {[-1] = -1, [0x1234567890] = 0x12, [-(1 << 32)] = -1})
often(function(x) return x // (1 << 61) end, 5, {[-(1 << 62)] = -2, [(1 << 62) - 1] = 1})

-- Of the indices around one base, only the ends are checked.
local FIVE, TEXT = {1, 2, 3, 4, 5}, "\1\2\3\4\5"
local function digits(...)
  local all = table.pack(...)
  for i = 1, all.n do all[i] = all[i] or "-" end
  return table.concat(all)
end
often(function(i) return digits(FIVE[i], FIVE[i + 1], FIVE[i - 1], FIVE[i + 2], FIVE[i - 2]) end, 3,
  {[1] = "12-3-", [2] = "2314-", [4] = "453-2", [5] = "5-4-3", [-1] = "---1-", [(1 << 62) - 2] = "-----"})
often(function(i) return digits(TEXT:byte(i, i + 3)) end, 1, {[2] = "2345", [3] = "345", [5] = "5", [0] = "123"})
often(function(i) return digits(TEXT:byte(i + 4), TEXT:byte(i + 3), (TEXT:byte(i + 2))) end, 0,
  {[-1] = "321", [-2] = "21-", [1] = "543", [2] = "-54"})
often(function(i) return (pcall(string.unpack, "BxBB", TEXT, i)) end, 1, {[2] = true, [3] = false})

-- A loop bets that it counts with small integers, and must find out when it does not.
local function products(first)
  local sum = 0
  for i = first, first + 99 do sum = sum ~ (i + first) * (i - 1) end
  return sum
end
local function products_one_by_one(first)
  local sum = 0
  for turn = 0, 99 do
    local i = tonumber(tostring(first + turn))
    sum = sum ~ tonumber(tostring(i + first)) * (i - 1)
  end
  return sum
end
for _, first in ipairs {(1 << 28) - 100, -(1 << 28) + 1, 1 << 31, -(1 << 31), (1 << 62) - 50, -(1 << 62)} do
  local fresh = load(string.dump(products), "=products " .. first)
  often(fresh, 1, {[first] = products_one_by_one(first)})
end
