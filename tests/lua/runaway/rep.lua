while true do pcall(string.rep, "abc", 1 << 29) end
