-- Branches that follow a merge, where each way into the merge knows the outcome.

local function is_digit(byte) return byte >= 48 and byte <= 57 end

local function find(list, wanted)
  for i = 1, #list do
    if list[i] == wanted then return i end
  end
end

-- `run` and `best` are merged before the branch, and are still needed after both of its sides and after the loop.
local function longest_number(text)
  local run, best, ends = 0, 0, 0
  for i = 1, #text do
    local byte = text:byte(i)
    local is_part = is_digit(byte) or byte == 46 and run > 0
    local longer = run + 1
    if is_part then run = longer else run = 0 end
    if run > best then best, ends = longer, i end
  end
  return best, ends, run
end

local function positions(list, keys)
  local sum, missing = 0, 0
  for i = 1, #keys do
    local place = find(list, keys[i])
    if not place then
      missing = missing + 1
      if missing == 3 then break end
    else
      for j = 1, place do sum = sum + place - j end
    end
  end
  return sum, missing
end

-- The pair exists only in frame states, and holds what the merge gives.
local function scaled(i, factor)
  local part = i % 2 == 0 and i // 2 or i / 2
  local pair = {part, i}
  local product = part * factor
  if product > 1000 then return pair end
  return product
end

local Square, Circle, Line = {}, {}, {}
Square.__index, Circle.__index, Line.__index = Square, Circle, Line
function Square:area() return self.side * self.side end
function Circle:area() return 3 * self.radius * self.radius end
function Line:area() return 0 end

local function total_area(figures)
  local total = 0
  for i = 1, #figures do total = total + figures[i]:area() + figures[i]:area() end
  return total
end

-- A store between two tests of one shape can change the second.
local function grown(figure, grows)
  local before = figure.radius and 1 or 2
  if grows then figure.radius = 1 end
  return before, figure.radius
end

local function shortest_paths(distances)
  for k = 1, #distances do
    for i = 1, #distances do
      for j = 1, #distances do
        distances[i][j] = math.min(distances[i][j], distances[i][k] + distances[k][j])
      end
    end
  end
  return distances
end

local function same(expected, ...)
  local shown = table.pack(...)
  for i = 1, shown.n do shown[i] = tostring(shown[i]) end
  assert(table.concat(shown, " ") == expected, table.concat(shown, " "))
end

local figures = {
  setmetatable({side = 2}, Square), setmetatable({radius = 1}, Circle), setmetatable({}, Line),
  setmetatable({radius = 0.5}, Circle),
}
local far = math.huge
for i = 1, 40 do
  same("4 10 1", longest_number("a12 .x3.14-7"))
  same("0 0 0", longest_number("..."))
  same("4 2", positions({5, 6, 7}, {7, 1, 6, 2, 5}))
  same("3 3", positions({5, 6, 7}, {0, 7, 0, 0, 6}))
  same(i % 2 == 0 and tostring(i * 2) or i * 2 .. ".0", scaled(i, 4))
  same("15.5", total_area(figures))
  same("2 1", grown({side = 1}, true))
  same("2 nil", grown({side = 1}, false))
  same("1 1", grown({radius = 5}, true))
  local paths = shortest_paths({{0, 4, far, far}, {far, 0, 1.5, far}, {2, far, 0, far}, {1, far, far, 0}})
  same("0 4 5.5 inf", table.unpack(paths[1]))
  same("1 5 6.5 0", table.unpack(paths[4]))
end
same("20 40", table.unpack(scaled(40, 100)))
same("20.5 41", table.unpack(scaled(41, 100)))
same("10.0", scaled(40, 0.5))

-- A variable that turns out to be constant is still tested for its kind, and only floats get to the other side.
local function magnitude(x) if x < 0 then return -x end return x end
local function size(x) return #x end
local function quotient(a, b) if b == 0 then return 0 end return a // b end
for _ = 1, 20 do
  assert(magnitude(0.5) + magnitude(7) + size("ab") + quotient(4, 2) + quotient(4, 0) == 11.5)
end
local function unchanged(turns, dividend)
  local two, zero, sum = 2, 0, 0
  for _ = 1, turns do
    two, zero = magnitude(two), magnitude(zero)
    sum = sum + quotient(dividend, zero) + (type(two) == "string" and size(two) or 1)
  end
  return two, sum
end
for _ = 1, 60 do same("2 50", unchanged(50, 9)) end

-- Guards of one value merge into the first, whichever of them imply each other.
do
  local uses = {"u[1] = v", "if not v then return 'none' end", "if v == u then return 'u' end", "u.x = v"}
  for order = 0, #uses * #uses - 1 do
    local source = [[
      local function get(t, i) return t[i] end
      return function(t, i, u) local v = get(t, i) %s %s return v * 2 end]]
    source = source:format(uses[order % #uses + 1], uses[order // #uses + 1])
    local twice, t, u = load(source)(), {1.5, 2.5, nil, 4.5}, {0, x = 0}
    for _ = 1, 20 do assert(twice(t, 2, u) == 5) end
    local ok, result = pcall(twice, t, 3, u)
    assert(ok and result == "none" or result:find "arithmetic on a nil value")
  end
end
