local math = ...

math.pi = 0x1.921fb54442d18p1
math.huge = 1 / 0
math.maxinteger = 0x7fffffffffffffff
math.mininteger = 0x8000000000000000

function math.max(...)
  local most = any_argument(pack(...), 1)
  for i = 2, count(pack(...)) do
    local other = nth(pack(...), i)
    if most < other then most = other end
  end
  return most
end

function math.min(...)
  local least = any_argument(pack(...), 1)
  for i = 2, count(pack(...)) do
    local other = nth(pack(...), i)
    if other < least then least = other end
  end
  return least
end
