local min = math.min

local function sequence(state, length)
  local bases = {}
  for i = 1, length do
    state.seed = state.seed * 48271 % 2147483647
    bases[i] = state.seed % 4
  end
  return bases
end

local function distance(a, b)
  local previous = {}
  for j = 0, #b do
    previous[j] = j
  end
  for i = 1, #a do
    local row = {[0] = i}
    for j = 1, #b do
      local cost = a[i] == b[j] and 0 or 1
      row[j] = min(min(previous[j], row[j - 1]) + 1, previous[j - 1] + cost)
    end
    previous = row
  end
  return previous[#b]
end

local function main()
  local state = {seed = 11}
  local reference = sequence(state, 600)
  local total = 0
  for sample = 0, 90 - 1 do
    total = total + distance(reference, sequence(state, 500 + sample))
  end
  print(total)
end

main()
