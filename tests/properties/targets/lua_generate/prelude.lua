local t, turn, sum = 0, 0, 0
local huge, nan = math.huge, 0 / 0
-- The sign of NaN shows in a string, and is unspecified.
local function plain(v) if v ~= v then return "NaN" end return v end
local function escape(c) return "\\" .. c:byte() end
local function show(v)
  local kind = type(v)
  if kind == "table" or kind == "function" or kind == "thread" then return kind end
  if kind == "string" then return (v:gsub("[^ -~]", escape)) end
  return tostring(plain(v))
end
local hashes = {}
local function weigh(v)
  local kind = math.type(v) or type(v)
  if kind == "integer" then return v end
  if kind == "float" then return v ~= v and 7 or string.unpack("<i8", string.pack("<d", v)) + 1 end
  if kind == "table" then return rawget(v, "x") or rawlen(v) end
  if kind ~= "string" then return v == false and 2 or #kind end
  local hash = hashes[v]
  if not hash then
    hash = #v
    for i = 1, #v do hash = (hash * 33 + v:byte(i)) & 0xffffff end
    hashes[v] = hash
  end
  return hash
end
local function add(v) sum = (sum * 31 + weigh(v)) % 1000003 end
local function note(...)
  for i = 1, select("#", ...) do add((select(i, ...))) end
end
local reported, reports = {}, 0
local function check(ok, ...)
  note(ok, ...)
  if ok or reports >= 60 then return end
  local hash = weigh((...))
  if not reported[hash] then
    reported[hash], reports = true, reports + 1
    print("caught", show((...)))
  end
end
local function section(body)
  local ok, problem = pcall(body)
  print(ok and "done" or "failed", sum, show(problem))
end
local collected, collections = nil, 0
local function collect(now)
  if now == collected or collections >= 6 then return end
  collected, collections = now, collections + 1
  collectgarbage()
end
local function pause(...) if coroutine.isyieldable() then note(coroutine.yield(...)) end end
local function relay(_, _, ...) return ... end
local function spread(n, v) if n > 0 then return v, spread(n - 1, n) end end
local function twice(x) return x * 2 end
local function negate(x) return -x end
local function successor(x) return x + 1 end
local Closing = { __close = function(self, problem) note(self.x, problem) end }
local function closing(x) return setmetatable({ x = x }, Closing) end
local Base = { w = 1 }
function Base:get() return self.x end
function Base:plus(i) return self.x + i end
local A, B, C = {}, { w = 2.5 }, {}
A.__index, B.__index, C.__index = Base, B, C
setmetatable(B, { __index = Base })
setmetatable(C, { __index = B })
local events = "add sub mul div mod pow idiv band bor bxor shl shr unm bnot concat len call"
for name in events:gmatch("%a+") do
  A["__" .. name] = function(a) return weigh(a) + #name end
end
function A.__lt(a, b) return weigh(a) < weigh(b) end
function A.__le(a, b) return weigh(a) <= weigh(b) end
local function new(class, x, y) return setmetatable({ x = x, y = y }, class) end
local state = { i = 1, n = 0.5 }
gi, gn, gs, ga, go, gl, gf = 3, 1.5, "abc", 4, new(A, 1, 2), { 3, 1, 2 }, twice
local abs, upper = math.abs, string.upper
