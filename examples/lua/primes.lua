-- Counts the primes below ten million, which a coroutine hands over one at a time.
local function primes(limit)
  return coroutine.wrap(function()
    local is_composite = {}
    for n = 1, limit do is_composite[n] = false end
    for n = 2, limit do
      if not is_composite[n] then
        coroutine.yield(n)
        for multiple = n * n, limit, n do is_composite[multiple] = true end
      end
    end
  end)
end

local count, largest = 0, nil
for prime in primes(10000000) do count, largest = count + 1, prime end
print(("%d primes, of which the largest is %d"):format(count, largest))
