-- A large constructor of literals is packed into bytes. It must give the table that its fields give one by one.

local function same(a, b)
  if type(a) ~= "table" then return a == b and math.type(a) == math.type(b) and tostring(a) == tostring(b) end
  for key, value in pairs(a) do
    if not same(value, b[key]) then return false end
  end
  for key in pairs(b) do
    if a[key] == nil then return false end
  end
  return #a == #b and a ~= b
end

-- Only a long chunk is packed.
local padding = (" "):rep(17000)

-- `<...>` marks what is a literal in one version, and a call in the other.
local function check(field, count)
  local fields = {}
  for i = 1, count do fields[i] = field(i) end
  local text = "local function id(x) return x end return {" .. table.concat(fields, ",") .. "}"
  local packed, plain = load(padding .. text:gsub("<(.-)>", "%1")), load((text:gsub("<(.-)>", "(id(%1))")))
  for _ = 1, 3 do assert(same(packed(), plain()), fields[1]) end
  assert(same(packed(), packed()))
  return packed()
end

local leaves = {"true", "false", "0", "-0.0", "1e300", "1 << 62", "math.mininteger", "''", "'\\xff\\0'", "2^53", "{}"}
local function leaf(i) return "<" .. leaves[i % #leaves + 1] .. ">" end

for _, count in ipairs {128, 129, 300} do
  assert(#check(function(i) return "<" .. i * 1e15 // 1 .. ">" end, count) == count)
  assert(check(function(i) return "<'word" .. i .. "'>" end, count)[count] == "word" .. count)
  check(leaf, count)
  check(function(i) return "key" .. i % 90 .. "=" .. leaf(i) end, count)
  check(function(i) return ("[<%d.0>]=%s"):format(i % 100 * 3, leaf(i)) end, count)
  check(function(i) return i % 3 == 0 and "key" .. i .. "=id(1)" or "<" .. i .. ">" end, count)
end
assert(#check(function(i) return "<" .. i .. ">" end, 2500) == 2500)
check(function(i) return ("{id=<%d>,<'a'>,tags={<'t%d'>,{%s}},[<'if'>]={[<true>]=<0.5>,[<1>]=<2>}}"):format(i, i, leaf(i)) end, 60)
check(function(i) return "{" .. ("<'r" .. i .. "'>,"):rep(120 + i) .. "}" end, 12)

-- Gaps, and keys among the positional fields, show when each field is stored.
check(function(i) return i % 7 == 0 and "<nil>" or "<" .. i .. ">" end, 200)
check(function(i) return i % 9 == 0 and ("[<%d>]=<'keyed'>"):format(i // 2) or "<" .. i .. ">" end, 200)
check(function() return "{<1>,[<1>]=<2>,<nil>,<3>}" end, 60)

local data = padding .. ("a=1,"):rep(100)
for _, key in ipairs {"nil", "0/0"} do
  local is_made, message = pcall(load("return {" .. data .. "\n[" .. key .. "]=1}", "=data"))
  assert(not is_made and message:find("^data:2: table index is"), message)
end
assert(#load(padding .. "return {" .. ("1,"):rep(200) .. "...}")(1, 2, 3) == 203)
