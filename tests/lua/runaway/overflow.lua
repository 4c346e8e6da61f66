local function dive() pcall(dive) pcall(dive) end
dive()
