function add(a, b) return a + b end

function steps(n)
  local x = 0
  for i = 0, n - 1 do x = step(x, i) end
  return x
end
