-- Loops that compute one float element from others, against the same with a call in each turn.

local function row(count, seed)
  local t = {}
  for i = 1, count do t[i] = (i * seed % 17 - 8) / 4 + 0.125 end
  return t
end

local function text_of(t)
  local parts = {}
  for i = 0, 320 do parts[#parts + 1] = math.type(t[i]) == "float" and ("%a"):format(t[i]) or tostring(t[i]) end
  return table.concat(parts, " ")
end

local statements = {
  "c[i] = c[i] + x * b[i]",
  "c[i] = x / ((b[i] - c[i]) / b[i + 1] * 0.5 - x)",
  "c[i] = (b[i] - c[i]) / (x + b[i + 1])",
  "c[i] = b[i - 1] + c[i + 1]",
  "c[i + shift] = c[i + shift] - b[shift + i] * b[i]",
  "c[i] = b[i] * (c[i] + (b[i] * (c[i] + (b[i] * x))))",
  "c[i] = (b[i] - x) / ((c[i] + x) * (b[i - 1] / 3 - c[i + 3]))",
  "c[i] = math.max(b[i] * x, math.min(c[i] + x, 0.5))",
  -- These are too deep, and too long.
  "c[i] = (b[i] - x) / ((c[i] + x) * ((b[i] * x) - ((c[i] / x) + (b[i] + 1.5))))",
  "c[i] = b[i] + c[i] * x + b[i + 1] * x + b[i + 2] * x + b[i + 3] * x",
}
local oddities = {7, 1e300, 1e-300, 1e38, 0 / 0, 1 / 0, -0.0, "2.5", false}
local loaded = 0

for _, statement in ipairs(statements) do
  local function loop(more)
    -- Each has its own name, or they might share one profile.
    loaded = loaded + 1
    local text = "local c, b, x, shift, first, last = ... for i = first, last do " .. statement .. more .. " end"
    return load(text, "=loop " .. loaded)
  end
  local plain = loop " rawlen(tostring(i))"
  local function compare(prepare, x, shift, last)
    local fast, outcomes = loop "", {}
    for _ = 1, 14 do fast(row(310, 3), row(310, 5), 1.5, 2, 2, 300) end
    for index, run in ipairs {fast, plain} do
      local c, b = prepare(row(310, 3), row(310, 5))
      outcomes[index] = tostring(pcall(run, c, b, x, shift, 2, last)) .. text_of(c)
    end
    assert(outcomes[1] == outcomes[2], statement)
  end
  local function apart(c, b) return c, b end
  for _, last in ipairs {1, 4, 5, 18, 300, 600} do compare(apart, 1.5, 2, last) end
  compare(function(c) return c, c end, 1.5, 2, 300)
  compare(function(c) return c, c end, 1.5, -1, 300)
  compare(function(c) return c, c end, 1.5, 1, 300)
  compare(apart, 1e200, 2, 300)
  compare(apart, 1.5, -9, 300)
  for index, odd in ipairs(oddities) do
    compare(function(c, b) b[index * 29] = odd return c, b end, 1.5, 2, 300)
  end
end

-- The counter may end at the largest integer that needs no box.
local function scale(c, first, last, shift)
  for i = first, last do c[i + shift] = c[i + shift] * 2.0 end
end
for _ = 1, 100 do scale(row(310, 3), 1, 300, 0) end
local largest, scaled, expected = (1 << 62) - 1, row(310, 3), row(310, 3)
scale(scaled, largest - 31, largest, 32 - largest)
for i = 1, 32 do expected[i] = expected[i] * 2.0 end
assert(text_of(scaled) == text_of(expected))
