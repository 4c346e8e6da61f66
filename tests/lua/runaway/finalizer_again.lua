local again = {}
function again.__gc() for _ = 1, 2 do setmetatable({}, again) end end
again.__gc()
while true do collectgarbage() end
