local function guarded()
  local _ <close> = setmetatable({}, {__close = function() while true do end end})
  while true do end
end
while true do pcall(guarded) end
