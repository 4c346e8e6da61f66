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
