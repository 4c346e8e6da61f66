local kept = {}
while true do kept[#kept + 1] = load(("x = x + 1 "):rep(1000)) end
