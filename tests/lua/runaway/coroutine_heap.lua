local function dive(depth) return depth == 0 and coroutine.yield() or dive(depth - 1) + 1 end
local kept = {}
while true do
  kept[#kept + 1] = coroutine.wrap(dive)
  kept[#kept](100)
end
