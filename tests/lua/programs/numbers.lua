local max, min = math.maxinteger, math.mininteger

local function same(a, b) return a == b and math.type(a) == math.type(b) end

local function repeated(f) for _ = 1, 30 do f() end end

repeated(function()
  local function add(a, b) return a + b end
  assert(same(add(1, 2), 3) and same(add(1, 2.0), 3.0) and same(add("1", 2), 3))
  assert(same(add(1 << 62, 1 << 61), 0x6000000000000000) and same(add(max, 1), min))
  local function divide(a, b) return a // b, a % b end
  for _, case in ipairs {
    {7, 2, 3, 1}, {-7, 2, -4, 1}, {7, -2, -4, -1}, {-7, -2, 3, -1}, {min, -1, min, 0},
    {7.5, 2, 3.0, 1.5}, {-1, math.huge, -0.0, math.huge}, {max, min, -1, -1},
  } do
    local quotient, rest = divide(case[1], case[2])
    assert(same(quotient, case[3]) and same(rest, case[4]))
  end
  local function shift(a, b) return a << b, a >> b end
  assert(select("#", shift(1, 1)) == 2 and shift(1, 63) == min and shift(1, 64) == 0 and shift(8, -2) == 2)
  assert(select(2, shift(-1, 1)) == max and select(2, shift(2.0, -1)) == 4 and shift(1, min) == 0)
  local function less(a, b) return a < b end
  assert(less(1, 1.5) and less(max, 2.0 ^ 63) and not less(2.0 ^ 63, max) and less((1 << 53) + 0.0, (1 << 53) + 1))
  assert(not less(0 / 0, 1) and not less(1, 0 / 0) and less("a", "b") and less("a", "a\0"))
end)

local hash = 0xcbf29ce484222325
for i = 1, 1000 do hash = (hash ~ i & 255) * 0x100000001b3 end
assert(hash == 0x5c761ee45dd99ccd)

local function turns(first, last, step)
  local count = 0
  for _ = first, last, step do count = count + 1 end
  return count
end
repeated(function()
  assert(turns(1, 10, 3) == 4 and turns(10, 1, -4) == 3 and turns(1, 0, 1) == 0 and turns(0, 1, 0.25) == 5)
  assert(turns(max - 2, math.huge, 1) == 3 and turns(min + 1, -math.huge, -1) == 2 and turns(1, 0 / 0, 1) == 0)
  assert(turns(min, max, max) == 3 and turns(max, math.huge, -1) == 0)
end)

assert(tostring(1e15) == "1e+15" and tostring(-0.0) == "-0.0" and tostring(2 ^ 53) == "9.007199254741e+15")
assert(same(tonumber("0x10"), 16) and same(tonumber(" 1e1 "), 10.0) and tonumber("z", 36) == 35 and not tonumber("1e"))
assert(same(math.floor(-0.5), -1) and same(math.max(1, 2.0, 2), 2.0) and same(math.abs(min), min))
assert(math.ldexp(1, -1074) > 0 and select(2, math.frexp(math.ldexp(1, -1074))) == -1073)
math.randomseed(42)
assert(math.random(1000) == 742)
math.randomseed(42)
assert(not pcall(math.random, 2, 1) and math.random(1000) == 50)
math.randomseed(7)
local drawn = 0
for i = 1, 300 do
  local most = i % 3 == 0 and 2.0 ^ (i % 20) + 1 or i
  local numbers = math.random(most) + math.random(-i, 2) + math.floor(math.random() * 1000) + math.random(i // 290 - 1 & 1)
  drawn = drawn * 31 + numbers + math.random(math.mininteger, i)
end
assert(drawn == -3594713800588247640, "PUC Lua draws the same")

-- A float's remainder is exact in machine code too, by a constant and by a variable.
local function floored(a, b)
  local rest = math.fmod(a, b)
  return rest ~= 0 and (rest < 0) ~= (b < 0) and rest + b or rest
end
local function same(a, b) return ("%a"):format(a) == ("%a"):format(b) or a ~= a and b ~= b end
local operands = {0.0, -0.0, 0.5, 1.0, 3.0, 5.3, -4.0, 7.0, 2^32, 2^52 - 1, 2^53 + 2, 1e300, 5e-324, 1 / 0, 2^52 - 0.5}
for _ = 1, 20 do
  for _, a in ipairs(operands) do
    assert(same(a % 1.0, floored(a, 1.0)) and same(a % 2^32, floored(a, 2^32)) and same(a % 7.0, floored(a, 7.0)))
    for _, b in ipairs(operands) do assert(same(a % b, floored(a, b))) end
  end
end

-- A sum that starts as an integer stays one until a float is added.
local function total(list)
  local sum = 0
  for i = 1, #list do sum = sum + list[i] end
  return sum
end
for _ = 1, 1500 do
  assert(math.type(total {}) == "integer" and total {0.5} == 0.5 and total {0.5, 0.25, 1.0} == 1.75)
end

-- One operation that takes integers and floats on either side, boxed ones too.
local function mixed(a, b) return a + b, a - b, a * b, a / b, a ^ b end
local operands = {3, -2, 0, 0.5, 2.0, 1e200, 1e-200, (1 << 53) + 1}
for round = 1, 40 do
  for i = 1, #operands do
    for j = 1, #operands do
      local a, b = operands[i], operands[j]
      local are_ints = math.type(a) == "integer" and math.type(b) == "integer"
      if round > 35 or not are_ints then
        local x, y = tonumber(("%a"):format(a)), tonumber(("%a"):format(b))
        local got, wanted = {mixed(a, b)}, {x + y, x - y, x * y, x / y, x ^ y}
        assert((math.type(got[1]) == "integer") == are_ints)
        for k = are_ints and 4 or 1, 5 do
          assert(same(got[k], wanted[k]) or got[k] ~= got[k] and wanted[k] ~= wanted[k])
        end
      end
    end
  end
end

-- Two shifts that make a rotation, and some that nearly do.
do
  local function rotated(x, n) return x << n | x >> 64 - n end
  local x, y = 0x0123456789abcdef, -7
  for _ = 1, 3000 do
    x, y = x * 6364136223846793005 + 1, y + 1
    assert(x << 13 | x >> 51 == rotated(x, 13) and x >> 1 ~ x << 63 == rotated(x, 63))
    assert((y << 40) + (y >> 24) == rotated(y, 40))
    assert(y ~ x >> 14 ~ x >> 18 ~ x << 46 ~ x << 50 == y ~ rotated(x, 50) ~ rotated(x, 46))
    assert(x << 13 | y >> 51 == rotated(x, 13) & ~0x1fff | rotated(y, 13) & 0x1fff)
    assert(x << 13 | x >> 52 == rotated(x, 13) & ~0x1fff | rotated(x, 12) & 0xfff)
    assert((x << 13 ~ y) | x >> 51 == (rotated(x, 13) & ~0x1fff ~ y) | rotated(x, 13) & 0x1fff)
  end
end

-- The remainder of floats with either sign, and that of its zero.
do
  local function expected(a, b)
    local rest = math.fmod(a, b)
    return string.pack("d", rest < 0 and rest + b or rest)
  end
  local dividends = {0.0, -0.0, 1e-320, -1e-320, -1e-30, 0.5, -0.5, 7.0, -7.0, 256.0, -256.0, -1792.0,
    2.0 ^ 52 - 1, 1 - 2.0 ^ 52, -2.0 ^ 53 - 2, 1e300, -1.7e308, -6.999999999999999, -7.000000000000001}
  for _ = 1, 200 do
    for _, a in ipairs(dividends) do
      assert(string.pack("d", a % 256) == expected(a, 256) and string.pack("d", a % 7) == expected(a, 7))
      assert(string.pack("d", a % 3e18) == expected(a, 3e18) and string.pack("d", a % 0x1p1022) == expected(a, 0x1p1022))
    end
  end
end

-- A loop divides by the reciprocal of an invariant, which may be zero or no integer where the loop does not divide.
do
  local edges = {0, 1, 2, 3, 7, 1000000007, (1 << 31) + 1, (1 << 32) - 1, 3 << 59, (1 << 61) + 1, (1 << 62) - 2}
  local dividends = {}
  for _, edge in ipairs(edges) do
    for _, n in ipairs {edge - 1, edge, edge + 1, edge - edge % 7, -edge} do dividends[#dividends + 1] = n end
  end
  local function divide_all(d, divides)
    local results = {}
    for i = 1, #dividends do
      local n = dividends[i]
      if divides then results[i] = {n // d, n % d, math.fmod(n, d)} end
    end
    return results
  end
  for _ = 1, 3 do
    for i = 2, #edges do
      for _, d in ipairs {edges[i], -edges[i]} do
        for j, results in ipairs(divide_all(d, true)) do
          local n, quotient, modulo, remainder = dividends[j], table.unpack(results)
          assert(quotient * d + modulo == n and math.abs(modulo) < math.abs(d) and modulo * (d > 0 and 1 or -1) >= 0)
          assert(remainder == (modulo ~= 0 and (n < 0) ~= (d < 0) and modulo - d or modulo))
        end
      end
    end
    assert(#divide_all(0, false) + #divide_all({}, false) == 0 and not pcall(divide_all, 0, true))
  end
end

-- Numbers that are taken apart with `%` and `/`. Each function first meets only the usual ones.
do
  local function exactly(x) return x ~= x and "nan" or string.pack("d", x) end
  local function apart(a, b)
    local rest = floored(a, b)
    return exactly(rest), exactly(a - rest), exactly((a - rest) / b), exactly((a - rest) / 2)
  end
  local dividends = {0.0, -0.0, 5e-324, 0.1, -0.1, 255.5, 1792.0, -1792.0, 2^52 - 0.5, 2^53 + 2, 1.7e308, 1 / 0, 0 / 0}
  for _, divisor in ipairs {"256", "7", "1", "b"} do
    for index, a in ipairs(dividends) do
      local f = load(([[local exactly = ... return function(a, b) -- %d
        local rest = a %% B
        return exactly(rest), exactly(a - rest), exactly((a - rest) / B), exactly((a - rest) / 2)
      end]]):format(index):gsub("B", divisor), nil)(exactly)
      for _ = 1, 10 do f(1000.0, 3.0) end
      for _, b in ipairs {tonumber(divisor) or 3.0, 1e300, 1 / 0, 2.5} do
        assert(table.concat {f(a, b)} == table.concat {apart(a, (tonumber(divisor) or b) + 0.0)})
      end
    end
  end
end

-- Floats that are whole but no small integers, or not whole.
for x, whole in pairs {[0.5] = 0, ["0x1p62"] = 1 << 62, ["-0x1p63"] = math.mininteger, ["0x1p63"] = 0x1p63} do
  local floor, index = load("return function(x) return (math.floor(x)) end, function(t, x) return t[x] end --" .. x)()
  for _ = 1, 10 do assert(floor(1.5) == 1 and index({7}, 1.0) == 7) end
  x = tonumber(x)
  assert(floor(x) == whole and math.type(floor(x)) == math.type(whole) and index({[0] = 1}, x) == nil)
end

-- Division by a constant, next to its multiples at both ends of the small integers.
do
  local most = (1 << 62) - 1
  local divisors = {3, 5, 6, 7, 10, 26, 641, 1000000007, 2147483647, most, most - 1, -3, -8, -1000000007}
  for power = 2, 61, 7 do table.move({(1 << power) - 1, (1 << power) + 1}, 1, 2, #divisors + 1, divisors) end
  for _, d in ipairs(divisors) do
    local divide = load(("local n = ... return n // %d, n %% %d"):format(d, d))
    for _, near in ipairs {0, d, -d, most // 3, most, -most, most - most % d, most % d - most} do
      for n = math.max(near - 1, -most - 1), math.min(near + 1, most) do
        local quotient, rest = divide(n)
        assert(quotient * d + rest == n and math.abs(rest) < math.abs(d) and (rest == 0 or rest < 0 == (d < 0)))
      end
    end
  end
end

-- One site takes logarithms to changing bases.
for _ = 1, 30 do
  for base, x in pairs {[2] = 8, [10] = 1000, [4] = 64.0} do assert(math.log(x, base) == 3) end
end

-- Hot sites agree with `math.fmod` and `math.ldexp`, which no compiler changes, down to the sign of a zero.
do
  local function is_same(a, b) return string.pack("d", a) == string.pack("d", b) or a ~= a and b ~= b end
  local function modulo(a, b)
    local rest = select(2, pcall(math.fmod, a, b))
    return rest ~= 0 and rest == rest and (rest < 0) ~= (b < 0) and rest + b or rest
  end
  local floats = {0.0, 1.0, 0.1, 0.3, 3.0, 360.0, 720.0, 2 * math.pi, 1e-30, 5e-324, 2.0^52, 2.0^53 + 2, 1e22, 1e308, 1 / 0, 0 / 0}
  for i = 1, #floats do floats[#floats + 1] = -floats[i] end
  local by_any, by_one, by_tenth = load "local a, b = ... return a % b", load "return ... % 1.0", load "return ... % 0.1"
  for turn = 1, 4 do
    for _, a in ipairs(floats) do
      for _, b in ipairs(floats) do
        assert(is_same(by_any(a * turn, b), modulo(a * turn, b)))
        assert(is_same(by_one(a + b), modulo(a + b, 1.0)) and is_same(by_tenth(a * b), modulo(a * b, 0.1)))
      end
    end
  end

  local function power(n) return 2 ^ n end
  for n = -1100, 1100 do assert(is_same(power(n), math.ldexp(1, n)) and is_same(power(-n), math.ldexp(1, -n))) end
  assert(power((1 << 62) - 1) == 1 / 0 and is_same(power(-(1 << 62)), 0.0))

  local function third(n) return math.floor(n / 3), math.floor(n / 256), math.floor(n / -3) end
  for _, middle in ipairs {0, 1 << 48, -1 << 48, 1 << 60, -1 << 60} do
    for n = middle - 600, middle + 600 do
      local a, b, c = third(n)
      assert(a == (n + 0.0) // 3 and b == (n + 0.0) // 256 and c == (n + 0.0) // -3)
    end
  end
end
