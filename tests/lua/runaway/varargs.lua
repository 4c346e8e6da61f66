local function grow(...) return grow(1, ...) end
while true do pcall(grow) end
