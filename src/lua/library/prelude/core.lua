local _, internals = ...

local function to_text(value)
  local text = display(value)
  if text then return text end
  text = metafield(value, "__tostring")(value)
  if not is_text(text) then fail("'__tostring' must return a string") end
  return text .. ""
end
internals.to_text = to_text

function internals.call_negated(f, a, b)
  return not f(a, b)
end

function internals.concat_all(...)
  local last = count(pack(...))
  local joined = nth(pack(...), last)
  for i = last - 1, 1, -1 do joined = (values(concat_step(nth(pack(...), i), joined, i))) end
  return joined
end
