local floor = math.floor

local function emptyTable(shops, colours)
  local byShop = {}
  for shop = 0, shops - 1 do
    local counts = {}
    for colour = 0, colours - 1 do
      counts["colour" .. colour] = 0
    end
    byShop["shop" .. shop] = counts
  end
  return byShop
end

local seed, total = 5, 0
for _ = 1, 300 do
  local byShop = emptyTable(300, 8)
  for _ = 1, 5000 do
    seed = seed * 48271 % 2147483647
    local counts = byShop["shop" .. seed % 300]
    local colour = "colour" .. floor(seed / 300) % 8
    counts[colour] = counts[colour] + 1
    total = total + counts[colour]
  end
end
print(total)
