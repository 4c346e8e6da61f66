function f#(a, b)
  local x = a * # + b
  if x > 100 then
    x = x - #
  else
    x = x + b
  end
  local y = x * 2
  return y + a
end
