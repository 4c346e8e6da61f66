-- Places of every kind, each of which is the only holder of one value.
local made = 0
local function fresh()
  made = made + 1
  local id, kind = made, made % 5
  if kind == 0 then return function() return id end end
  if kind == 1 then return ("a string too long to be a short key "):rep(2) .. id end
  if kind == 2 then return { id = id, { id = -id } } end
  return { id = id }
end
local function weigh(v)
  if type(v) == "function" then return v() end
  if type(v) == "string" then return tonumber(v:match("%d+$")) end
  return v.id + (v[1] and 3 * v[1].id or 0)
end
local function each(make)
  local list = {}
  for i = 1, COUNT do list[i] = make(i) end
  return list
end
local function spread(t, key)
  for i = 1, COUNT do t[key(i)] = fresh() end
  return t
end

local records = each(function() return { value = fresh() } end)
local wide = each(function()
  local t = {}
  for i = 1, 20 do t[string.char(96 + i)] = i end
  t.last = fresh()
  return t
end)
local short = each(fresh)
local function long(t)
  for i = 1, 70 * COUNT + 600 do t[i] = false end
  return spread(t, function(i) return 70 * i end)
end
local carded, weak_carded = long({}), long(setmetatable({}, { __mode = "k" }))
local sparse = spread({}, function(i) return -1000 * i end)
local names = each(function(i) return "name " .. i end)
local named = spread({}, function(i) return names[i] end)
local keys = each(function() return {} end)
local keyed = spread({}, function(i) return keys[i] end)
local ephemerons = spread(setmetatable({}, { __mode = "k" }), function(i) return keys[i] end)
local classed = each(function() return setmetatable({}, { fresh() }) end)

-- Here the value is a key, and cleared keys come back.
local sets = each(function() return { [fresh()] = true } end)
local function replace_key(set, v)
  set[next(set)] = nil
  set[v] = true
end

local getters = {}
local setters = each(function(i)
  local v = fresh()
  getters[i] = function() return v end
  return function(new) v = new end
end)

local keepers = each(function()
  local keeper = coroutine.wrap(function(v)
    while true do v = coroutine.yield(v) or v end
  end)
  keeper(fresh())
  return keeper
end)

-- Each store takes a new key, so the table is rehashed and compacted while it is marked.
local queue, tickets, issued = {}, {}, 0
for i = 1, 100 do queue["resident " .. i] = i % 4 == 0 and fresh() or i end
local function enqueue(i, v)
  issued = issued + 1
  if tickets[i] then queue[tickets[i]] = nil end
  tickets[i] = (i % 2 == 0 and "t" or "a ticket with a long name ") .. issued
  queue[tickets[i]] = v
end
for i = 1, COUNT do enqueue(i, fresh()) end

-- Only its finalizer keeps such a value.
local graves, epitaphs, buried = {}, 0, 0
local Mortal = { __gc = function(self) graves[#graves + 1] = self end }
local function bury(v)
  setmetatable({ value = v }, Mortal)
  epitaphs, buried = epitaphs + weigh(v), buried + 1
end

local cache = setmetatable({}, { __mode = "v" })
local modes, fickle = {}, {}
setmetatable(fickle, modes)

-- Short-lived code, whose constants and shapes outlive it in the tables that it has changed. Weak
-- tables are traced last, so it often runs after those tables are marked and before it is.
local stamps = setmetatable({}, { __mode = "k" })
local function label() return { mark = "mark 0" } end
local function new_stamp(n)
  local text = n % 2 == 0 and "t.mark = 'mark %d'" or "t.field%d = 1"
  local stamp = load("return function(t) " .. text:format(n) .. " end")()
  for _ = 1, 20 do stamp(label()) end
  return stamp
end
local labels, stamped = each(label), each(label)
local function stamp(i, n)
  if stamps[i] then
    stamps[i](labels[i])
    stamped[i], labels[i] = labels[i], label()
  end
  stamps[i] = new_stamp(n)
end

local sum = 0
local function add(v) sum = (sum * 31 + weigh(v)) % 1000003 end
local function finish()
  collectgarbage()
  for _, grave in ipairs(graves) do epitaphs = epitaphs - weigh(grave.value) end
  assert(#graves == buried and epitaphs == 0)
  for i = 1, 100 // 4 do add(queue["resident " .. 4 * i]) end
  for i = 1, COUNT do
    for key in pairs(stamped[i]) do add(key == "mark" and stamped[i].mark or key) end
  end
  print(sum)
end
