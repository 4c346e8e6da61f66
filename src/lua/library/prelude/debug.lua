local debug, internals, _G = ...
local io, load, pcall, to_text = _G.io, _G.load, _G.pcall, internals.to_text

internals.hooks, internals.upvalue_ids = {}, {}

function debug.getuservalue()
  return nil
end

function debug.debug()
  while true do
    io.stderr:write("lua_debug> ")
    local line = io.stdin:read("l")
    if line == nil or line == "cont" then return end
    local succeeded, problem = load(line, "=(debug command)")
    if succeeded then succeeded, problem = pcall(succeeded) end
    if not succeeded then io.stderr:write(to_text(problem), "\n") end
  end
end
