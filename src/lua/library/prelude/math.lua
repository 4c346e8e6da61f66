local math = ...

math.pi = 0x1.921fb54442d18p1
math.huge = 1 / 0
math.maxinteger = 0x7fffffffffffffff
math.mininteger = 0x8000000000000000

-- These name their first arguments, so that a usual call makes no list.
function math.max(...)
  local n, most, second, third, fourth = count(pack(...)), ...
  if n == 0 then any_argument(pack(), 1) end
  if n >= 2 and most < second then most = second end
  if n >= 3 and most < third then most = third end
  if n >= 4 and most < fourth then most = fourth end
  for i = 5, n do
    local other = nth(pack(...), i)
    if most < other then most = other end
  end
  return most
end

function math.min(...)
  local n, least, second, third, fourth = count(pack(...)), ...
  if n == 0 then any_argument(pack(), 1) end
  if n >= 2 and second < least then least = second end
  if n >= 3 and third < least then least = third end
  if n >= 4 and fourth < least then least = fourth end
  for i = 5, n do
    local other = nth(pack(...), i)
    if other < least then least = other end
  end
  return least
end
