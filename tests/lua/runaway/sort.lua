local endless = setmetatable({}, {__len = function() return 1 << 30 end, __index = rawlen, __newindex = rawlen})
while true do pcall(table.sort, endless) end
