local chain = {}
while true do chain = setmetatable({[#chain .. "x"] = 1}, {__index = chain}) end
