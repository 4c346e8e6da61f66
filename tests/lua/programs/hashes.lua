-- Chains of operations on 64 bits, against the same with each operation in a call that is not inlined.

local function apart(operator)
  local apply = load("local a, b = ... return a " .. operator .. " b")
  return function(a, b) return coroutine.wrap(apply)(a, b) end
end
local add, xor, both = apart "+", apart "~", apart "&"

local function mix(w, k, a, b)
  for j = 3, #w do
    a, b = (a << 13 | a >> 51) + (~a & b) + k[j] + 0x5A827999 + w[j - 2] + b, a ~ w[j - 1] ~ k[j] ~ j
    w[j] = a
  end
  return a, b
end

local function slow_mix(w, k, a, b)
  for j = 3, #w do
    local sum = add(add(add(add(add(a << 13 | a >> 51, both(~a, b)), k[j]), 0x5A827999), w[j - 2]), b)
    a, b = sum, xor(xor(xor(a, w[j - 1]), k[j]), j)
    w[j] = a
  end
  return a, b
end

local function words(seed, odd, place)
  local list = {}
  for i = 1, 12 do list[i] = (seed + i) * 0x9E3779B97F4A7C15 >> i % 3 * 2 end
  list[place or 1] = odd or list[1]
  return list
end

for turn = 1, 40 do
  -- Each of these makes a guard fail in the middle of a chain.
  local odd = ({[20] = 3.0, [25] = 1 << 62, [30] = math.mininteger, [35] = (1 << 62) - 1})[turn]
  local fast, slow = words(turn), words(turn)
  local a, b = mix(fast, words(-turn, odd, 12), turn, -turn << 40)
  local c, d = slow_mix(slow, words(-turn, odd, 12), turn, -turn << 40)
  assert(a == c and b == d and table.concat(fast, " ") == table.concat(slow, " "))
end

-- A sum of small integers that follows a shift may still outgrow them.
local function shifted_sum(a, b) return (a << 1) + b + 1 end
for turn = 1, 60 do
  assert(shifted_sum(turn, 1) == 2 * turn + 2)
  if turn > 40 then assert(shifted_sum(1 << 60, (1 << 61) - 1) == 1 << 62) end
end

-- Bytes of a string that was just joined, at positions that may be floats.
local function read(s, at) return s:byte(at), s:sub(at, at + 1), string.unpack("<I2", s, at) end
for turn = 1, 60 do
  local at = turn > 30 and 101.0 or 101
  local byte, part, int, next = read(("a"):rep(100) .. "bc" .. turn, at)
  assert(byte == 98 and part == "bc" and int == 0x6362 and math.type(next) == "integer" and next == 103)
  if turn > 50 then assert(not pcall(read, "abc", 1.5) and string.char(turn + 0.0):byte() == turn) end
end
