local function random(state, limit)
  state.seed = state.seed * 48271 % 2147483647
  return state.seed % limit
end

local function transfer(balances, from, to, amount)
  if balances[from] < amount then
    return 0
  end
  balances[from] = balances[from] - amount
  balances[to] = balances[to] + amount
  return amount
end

local function simulate(state, size, transfers)
  local accounts = {}
  local balances = {}
  for i = 1, size do
    accounts[i] = 100000000 + random(state, 900000000)
    balances[accounts[i]] = 1000
  end
  local moved = 0
  for _ = 1, transfers do
    local from = accounts[random(state, size) + 1]
    local to = accounts[random(state, size) + 1]
    moved = moved + transfer(balances, from, to, random(state, 500))
  end
  return moved
end

local function main()
  local state = {seed = 13}
  local total = 0
  for _ = 1, 20 do
    total = total + simulate(state, 20000, 200000)
  end
  print(total)
end

main()
