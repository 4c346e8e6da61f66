local function randomMatrix(size)
  local seed = 5
  local matrix = {}
  for i = 1, size do
    matrix[i] = {}
    for j = 1, size do
      seed = seed * 48271 % 2147483647
      matrix[i][j] = seed % 1009
    end
  end
  return matrix
end

local function multiply(a, b, size)
  local product = {}
  for i = 1, size do
    local row = {}
    for j = 1, size do
      local sum = 0
      for k = 1, size do
        sum = sum + a[i][k] * b[k][j]
      end
      row[j] = sum % 1009
    end
    product[i] = row
  end
  return product
end

local function trace(matrix, size)
  local sum = 0
  for i = 1, size do
    sum = sum + matrix[i][i]
  end
  return sum
end

local function main()
  local size = 120
  local base = randomMatrix(size)
  local power = base
  local total = 0
  for _ = 1, 80 do
    power = multiply(power, base, size)
    total = total + trace(power, size)
  end
  print(total)
end

main()
