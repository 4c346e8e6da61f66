local floor, max = math.floor, math.max

local function bestValues(weights, values, count, capacity)
  local best = { [0] = {} }
  for room = 0, capacity do
    best[0][room] = 0
  end
  for i = 1, count do
    best[i] = {}
    for room = 0, capacity do
      if room < weights[i] then
        best[i][room] = best[i - 1][room]
      else
        best[i][room] = max(best[i - 1][room], best[i - 1][room - weights[i]] + values[i])
      end
    end
  end
  return best
end

local count, capacity = 300, 5000
local seed, total, taken = 4, 0, 0
for _ = 1, 20 do
  local weights, values = {}, {}
  for i = 1, count do
    seed = seed * 48271 % 2147483647
    weights[i] = seed % 90 + 1
    values[i] = floor(seed / 90) % 500
  end
  local best = bestValues(weights, values, count, capacity)
  total = total + best[count][capacity]
  local room = capacity
  for i = count, 1, -1 do
    if best[i][room] ~= best[i - 1][room] then
      taken = taken + 1
      room = room - weights[i]
    end
  end
end
print(total .. " " .. taken)
