-- Values that are now integers and now floats, which machine code keeps unboxed.

local function text(...)
  local parts = table.pack(...)
  for i = 1, parts.n do parts[i] = ("%q"):format(parts[i]) end
  return table.concat(parts, " ")
end

local function carry_through(digits, factor, radix)
  local carry, result = 0, {}
  for i = 1, #digits do
    local x = digits[i] * factor + carry
    local pair = {x, carry}
    if x < radix then
      carry, result[i] = 0, x
    else
      result[i] = x % radix
      carry = (x - result[i]) / radix
    end
    if x == 14 then return pair[1], pair[2], carry end
  end
  return carry, table.unpack(result)
end

local function pick(i, a, b)
  local x = i % 3 == 0 and a + a or b * 0.5
  local y = x + 1
  return x, y * 2, ({10, 20, 30, 40, 50})[y], "is " .. x
end

for i = 1, 60 do
  assert(text(carry_through({1, 2.0, 3, 9}, 2, 10)) == text(1.0, 2, 4.0, 6, 8))
  assert(text(carry_through({9, 1, 1.5}, 3, 10.0)) == text(0, 7.0, 5.0, 4.5))
  assert(text(carry_through({1.0, 7}, 2, 100)) == text(14, 0, 0))
  assert(text(carry_through({1e100, 0}, 2, 1e200)) == text(0, 2e100, 0))
  if i % 3 == 0 then
    assert(text(pick(i, 2, 3)) == text(4, 10, 50, "is 4"))
    assert(text(pick(i, 1 << 61, 3)) == text(1 << 62, (1 << 63) + 2, nil, "is 4611686018427387904"))
  else
    assert(text(pick(i, 2, 4)) == text(2.0, 6.0, 30, "is 2.0"))
    assert(text(pick(i, 2, -2e100)) == text(-1e100, -2e100, nil, "is -1e+100"))
  end
end

-- An integer of all 64 bits becomes the nearest float.
for turn = 1, 50 do
  for _, case in ipairs {{math.maxinteger - turn, 2^63}, {math.mininteger + turn, -2^63}, {(1 << 62) + 513, 2^62 + 1024}, {turn, turn + 0.0}} do
    local int, float = case[1], case[2]
    assert(int * 0.5 == float / 2 and 1.0 - int == 1 - float and int / 4 == float / 4 and int / int == 1)
    assert(int % 1e3 == float % 1e3 and int // 8.0 == float // 8 and 2^70 + int == 2^70 + float)
  end
end

-- A minimum or maximum keeps the first of two equal numbers, and does not take a NaN in place of a number.
do
  local function extremes(a, b)
    local low, high = a * 1.0, a * 1.0
    if b * 1.0 < low then low = b * 1.0 end
    if high < b * 1.0 then high = b * 1.0 end
    return 1 / low, 1 / high, 1 / math.min(a * 1.0, b * 1.0), 1 / math.max(a * 1.0, b * 1.0), 1 / math.max(0, b * 1.0)
  end
  local nan, huge = 0 / 0, math.huge
  local cases = {
    {2.0, 4.0, 0.5, 0.25, 0.25}, {4.0, -2.0, -0.5, 0.25, huge}, {0.0, -0.0, huge, huge, huge},
    {-0.0, 0.0, -huge, -huge, huge}, {2.0, nan, 0.5, 0.5, huge}, {nan, 2.0, nan, nan, 0.5},
  }
  local function is(a, b) return a == b or a ~= a and b ~= b end
  for _ = 1, 30 do
    for _, case in ipairs(cases) do
      local low, high, min, max, clamped = extremes(case[1], case[2])
      assert(is(low, case[3]) and is(min, case[3]) and is(high, case[4]) and is(max, case[4]) and clamped == case[5])
    end
  end
end

-- Operations that have met both kinds share the float of each operand.
do
  local function products(a, b, c)
    return a * b + a * c, b * c - a * a, c * b + b * a, a < b or a > c
  end
  for _ = 1, 40 do
    assert(text(products(0, -3, 2)) == text(0, -6, -6, false))
    assert(text(products(0.0, -3, 2)) == text(0.0, -6.0, -6.0, false))
    assert(text(products(0, -3, -2.0)) == text(0.0, 6.0, 6.0, true))
    assert(text(products(2^200, 0.5, 1)) == text(1.5 * 2^200, -2^400, 2^199, true))
    assert(text(products((1 << 30) + 1, 1 << 30, 0.0)) == text(2^60 + 2^30, -2^60 - 2^31, 2^60 + 2^30, true))
  end
  assert(not pcall(products, 1, 2, {}) and not pcall(products, nil, 2.0, 3))
end

-- A square is the product, however its exponent is written.
for turn = 1, 60 do
  local x, two = 1 + turn / 7, turn % 2 == 0 and 2 or 2.0
  assert(x ^ 2 == x * x and x ^ 2.0 == x * x and x ^ two == x * x and math.pow(x, two) == x * x)
  assert(math.type(turn ^ 2) == "float" and (-turn) ^ 2 == turn * turn)
end

-- A float that has been rounded to an integer is used as a float again, but with no sign on its zero.
local function reciprocal_of_ceiling(x) return 1 / (math.ceil(x) * 1.5) end
for i = 1, 100 do assert(reciprocal_of_ceiling(i - 0.5) == 1 / (i * 1.5)) end
assert(reciprocal_of_ceiling(-0.5) == math.huge and reciprocal_of_ceiling(-2.5) == -1 / 3)
assert(reciprocal_of_ceiling(2.0 ^ 62) == 1 / (2.0 ^ 62 * 1.5) and reciprocal_of_ceiling(-1e300) == 1 / -1.5e300)
