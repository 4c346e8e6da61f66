setmetatable({}, {__gc = function() while true do pcall(error) end end})
while true do local _ = {} end
