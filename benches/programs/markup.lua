local floor = math.floor

local function tag(name, content)
  return "<" .. name .. ">" .. content .. "</" .. name .. ">"
end

local function status(stock)
  if stock == 0 then
    return "sold out"
  elseif stock < 4 then
    return "only " .. stock .. " left"
  end
  return "in stock"
end

local function render(stocks, size)
  local rows = {}
  for i = 1, size do
    rows[i] = tag("tr", tag("td", "item " .. i - 1) .. tag("td", status(stocks[i])))
  end
  return tag("table", table.concat(rows))
end

local function main()
  local size = 30
  local stocks = {}
  for i = 1, size do
    stocks[i] = i - 1
  end
  local seed = 9
  local shown = ""
  local changes = 0
  for _ = 1, 40000 do
    seed = seed * 48271 % 2147483647
    stocks[seed % size + 1] = floor(seed / size) % 12
    local page = render(stocks, size)
    if page ~= shown then
      shown = page
      changes = changes + 1
    end
  end
  print(changes)
  print(shown)
end

main()
