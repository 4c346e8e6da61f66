local parts = {}
for i = 1, 10000 do parts[i] = "" end
while true do pcall(table.concat, parts, ("x"):rep(100000)) end
