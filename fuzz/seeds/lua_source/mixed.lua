local t = setmetatable({1, 2.5, x = "y"}, {__index = function(_, k) return #tostring(k) end, __close = print})
local next_value = coroutine.wrap(function(...)
  for k, v in pairs(t) do coroutine.yield(k, v, ...) end
  error({})
end)
for i = 1, 9 do
  local guard <close> = i % 4 == 0 and t or nil
  if i == 5 then goto continue end
  print(pcall(next_value, i), t[i] // 2 << 1, ("%d"):rep(2, ","):format(i, -i), table.unpack(t))
  table.insert(t, math.max(1, i // 2), i * 0x4000000000000000)
  table.sort(t, function(a, b) return a > b end)
  ::continue::
end
