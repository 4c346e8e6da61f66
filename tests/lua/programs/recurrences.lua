-- Loops whose turns read what the turn before stored, and floors of quotients of integers.

local function text(list) return table.concat(list, " ") end

local function running_sum(a, first, last)
  for i = first, last do a[i] = a[i] + a[i - 1] end
  return a
end

local function every_other(a, from)
  for i = 3, #a, 2 do a[i] = from[i - 2] * 2 + a[i - 1] end
  return a
end

local function relax(a)
  for i = 2, #a - 1 do a[i] = (a[i - 1] + a[i + 1]) / 2 end
  return a
end

local function where_positive(a)
  for i = 2, #a do
    if a[i] > 0 then a[i] = a[i - 1] + 1 end
  end
  return a
end

local zero_before = {__index = function() return 0 end}
for turn = 1, 60 do
  assert(text(running_sum({1, 2, 3, 4}, 2, 4)) == "1 3 6 10")
  assert(text(relax({0.0, 8.0, 4.0, 2.0, 6.0})) == "0.0 2.0 2.0 4.0 6.0")
  assert(text(where_positive({5, 1, -3, 1, 1})) == "5 6 -3 -2 -1")
  local same = {1, 1, 0, 2, 0}
  assert(text(every_other(same, same)) == "1 1 3 2 8")
  assert(text(every_other({1, 1, 0, 2, 0}, {10, 0, 20})) == "1 1 21 2 42")
  if turn > 40 then
    assert(text(running_sum({}, 100, 99)) == "")
    assert(text(running_sum({1, 2.5, 1 << 62, "4"}, 2, 2)) == "1 3.5 4611686018427387904 4")
    assert(text(running_sum({1, 1 << 62, 1 << 62}, 2, 3)) == "1 4611686018427387905 -9223372036854775807")
    assert(text(running_sum(setmetatable({1, 2}, zero_before), 1, 3)) == "1 3 3")
    assert(not pcall(running_sum, {1, 2}, 1, 2))
  end
end

local floor = math.floor
local function quotient(a, b) return floor(a / b) end
local function third(a) return floor(a / 3) end
local function half(a) return floor(a / 2) end
for turn = 1, 60 do
  assert(quotient(7, 2) == 3 and quotient(0, 5) == 0 and third(8) == 2 and half(9) == 4)
  assert(math.type(quotient(turn, 1)) == "integer")
  if turn > 20 then
    assert(quotient(-7, 2) == -4 and quotient(7, -2) == -4 and third(-1) == -1 and half(-1) == -1)
    assert(quotient((1 << 48) - 2, (1 << 48) - 1) == 0)
    -- The float nearest to each dividend is the next power of two.
    assert(quotient((1 << 60) - 1, 1 << 30) == 1 << 30 and half((1 << 60) - 1) == 1 << 59)
  end
  if turn > 40 then assert(quotient(1, 0) == math.huge and quotient(-1, 0) == -math.huge) end
end

-- A grid in one list, swept along a row or down a column. With a width of zero, a column is one element.
local function along(x, width, row, last)
  for i = 2, last do x[i + width * row] = x[(i - 1) + width * row] * 0.5 + x[i + width * row] end
  return x
end

local function down(x, width, column, last)
  for j = 1, last do x[column + width * j] = x[column + width * (j - 1)] * 0.5 + 1 end
  return x
end

local function store_first(x, width, last)
  local sum = 0.0
  for j = 1, last do
    x[1 + width * j] = j * 0.5
    sum = sum + x[1 + width * (j - 1)]
  end
  return sum
end

for turn = 1, 60 do
  assert(text(along({1.0, 1.0, 1.0, 4.0, 2.0, 1.0}, 3, 1, 3)) == "1.0 1.0 1.0 4.0 4.0 3.0")
  assert(text(down({8.0, 4.0, 0.0, 0.0, 0.0, 0.0}, 2, 1, 2)) == "8.0 4.0 5.0 0.0 3.5 0.0")
  assert(store_first({4.0, 0.0, 0.0}, 1, 2) == 4.5)
  if turn > 40 then
    assert(text(down({8.0}, 0, 1, 3)) == "2.75" and store_first({4.0}, 0, 2) == 1.5)
    assert(text(along({4, 2, 1}, 0, 0, 3)) == "4 4.0 3.0")
    assert(text(along({1.5}, 1 << 61, 8, 1)) == "1.5" and text(along({1.5}, 2.5, "row", 1)) == "1.5")
    assert(text(down({1e300, 0.0, 0.0}, 1, 1, 2)) == "1e+300 5e+299 2.5e+299")
  end
end

-- A grid that starts as integers, with its index in a function, in a relaxation that is called many times.
do
  local size = 12
  local function at(i, j) return i + j * size end
  local function relax(x, source, rate, load)
    for j = 1, size - 2 do
      for i = 1, size - 2 do
        x[at(i, j)] = (source[at(i, j)] + rate * (load(x, at(i + 1, j)) + load(x, at(i - 1, j)))) * 0.25
      end
    end
  end
  local function plain(x, index) return x[index] end
  local function opaque(x, index) return tonumber(("%a"):format(x[index])) end
  for turn = 1, 12 do
    local x, twin, source = {}, {}, {}
    for index = 0, size * size do x[index], twin[index], source[index] = 0, 0, index % 3 == 0 and 0.5 or index end
    relax(x, source, turn % 2 == 0 and 1 or 0.5, plain)
    relax(twin, source, turn % 2 == 0 and 1 or 0.5, opaque)
    for index = 0, size * size do assert(x[index] == twin[index]) end
  end
end
