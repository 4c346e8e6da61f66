local function many(...) return select("#", ...), ... end
local function down(n, ...)
  if n == 0 then return ... end
  return down(n - 1, ...)
end
assert(select("#", down(300, nil, nil)) == 2)
for i = 1, 30 do
  local a, b, c = many((many(i, i)), many())
  assert(a == 2 and b == 2 and c == 0 and select(-1, many(1, 2, i)) == i)
end

local trail = {}
local function mark(name)
  return setmetatable({}, {__close = function(_, problem) trail[#trail + 1] = name .. (problem or "") end})
end
local function leave(how)
  local outer <close> = mark "o"
  for _ in next, {1}, nil, mark "f" do
    local inner <close> = mark "i"
    if how == "break" then break end
    if how == "goto" then goto out end
    if how == "return" then return end
    error("!", 0)
  end
  trail[#trail + 1] = "b"
  ::out::
end
for _ = 1, 10 do
  trail = {}
  for _, how in ipairs {"break", "goto", "return", "error"} do pcall(leave, how) end
  assert(table.concat(trail, " ") == "i f b o i f o i f o i! f! o!")
end

-- A loop with two entries.
local function zigzag(n, start)
  local path = ""
  if start then goto second end
  ::first::
  path, n = path .. "a", n - 1
  ::second::
  path, n = path .. "b", n - 1
  if n > 0 and n % 3 == 0 then goto second end
  if n > 0 then goto first end
  return path
end
for _ = 1, 20 do assert(zigzag(6, false) == "ababab" and zigzag(7, true) == "bbabbab") end

local closures, i = {}, 1
::again::
do
  local own = i
  closures[i] = function() own = own + 1 return own end
end
i = i + 1
if i <= 3 then goto again end
assert(closures[1]() == 2 and closures[1]() == 3 and closures[3]() == 4)

local shared = 1
local function change() shared = 10 return 1 end
assert(shared + change() == 11)

-- Branches that go both ways become conditional moves. What a side would overflow does not matter unless it runs.
do
  local function mix(flag, x, y, limit)
    local sum, pick = 0, y
    if flag then sum = sum + x * 3 end
    if x % 2 == 0 then sum = sum - y end
    if x > 5 or y == 1 then sum = sum + 1 elseif x == y then sum = sum + 2 end
    if limit > 0.5 then pick = x end
    return sum, pick
  end
  local function plain(flag, x, y, limit)
    local terms = {flag and x * 3 or 0, ({-y, 0})[x % 2 + 1], (x > 5 or y == 1) and 1 or x == y and 2 or 0}
    return terms[1] + terms[2] + terms[3], limit > 0.5 and x or y
  end
  local function agree(...)
    local sum, pick = mix(...)
    local wanted_sum, wanted_pick = plain(...)
    assert(sum == wanted_sum and pick == wanted_pick)
  end
  for turn = 1, 6000 do agree(turn % 3 == 0, turn % 11, turn % 4, turn % 7 / 6) end
  local large = (1 << 62) - 1
  agree(false, large, -large - 1, 0 / 0)
  agree(nil, 3, 3, 1 / 0)
  agree(true, large, 1, 0.0)
  agree(0, 2, -large - 1, 0.0)
end

-- A call is a tail call until a variable that is to be closed has been declared.
do
  local closed = 0
  local resource = setmetatable({}, {__close = function() closed = closed + 1 end})
  local function down(n, sum)
    local step = n % 2
    if n > 500 then return down(n - 1, sum + (function() return step end)()) end
    do
      if n > 0 then return down(n - 1, sum + step) end
      local inner <close> = resource
    end
    local outer <close> = resource
    do local last <close> = resource end
    return tostring(sum + closed)
  end
  assert(down(1000, 0) == "502" and closed == 3)
end

-- A short loop that is built turn by turn can still be left early, or meet something new in any turn.
local function first_gap(t)
  local sum, i = 0, 0
  for row = 0, 1 do
    for column = 1, 3 do
      if t[row * 3 + column] == nil then return sum, row, column end
      sum = sum + t[row * 3 + column]
    end
  end
  while i < 4 do
    if sum < 0 then break end
    i = i + 2
  end
  return sum, i
end
for _ = 1, 50 do assert(select(2, first_gap {1, 2, 3, 4, 5, 6}) == 4) end
assert(table.concat({first_gap {1, 2, 3, 4, nil, 6}}, " ") == "10 1 2")
assert(table.concat({first_gap {1, 2, 3, 4, 0.5, -20}}, " ") == "-9.5 0")

-- One loop meets every mix of integers and floats, first alone and then after the others.
do
  local text = "local a, b, c = ... local seen = {} for i = a, b, c do seen[#seen + 1] = i end return table.concat(seen, ' ')"
  local shared = load(text)
  for _, case in ipairs {
    {1, 2, 0.5, "1.0 1.5 2.0"}, {0.5, 2, 1, "0.5 1.5"}, {1.0, -0.5, -1, "1.0 0.0"}, {3, 0.5, -1, "3 2 1"}, {1, 2.5, 1, "1 2"},
    {0.25, 0.5, 0.25, "0.25 0.5"}, {-1, -2.5, -1, "-1 -2"}, {1, 2.0, -0.5, ""},
  } do
    local own = load(text .. " --" .. case[4])
    for _ = 1, 3 do assert(own(table.unpack(case)) == case[4] and shared(table.unpack(case)) == case[4]) end
    assert(select(2, pcall(own, case[1], case[2], case[3] * 0)):find "step is zero")
  end
end
