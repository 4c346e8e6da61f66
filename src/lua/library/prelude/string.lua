local string, internals = ...
local to_text = internals.to_text

function string.format(...)
  local text = format(...)
  if text then return text end
  local arguments = {...}
  local positions = positions_of_strings(arguments[1])
  for i = 1, count(positions) do
    local position = nth(positions, i)
    if position <= count(pack(...)) then arguments[position] = to_text(arguments[position]) end
  end
  return format(spread(unpack(values(arguments, 1, count(pack(...))))))
end

function string.gmatch(...)
  local subject, search = string_argument(pack(...), 1), start_gmatch(...)
  return function()
    return spread(next_match(search, subject))
  end
end

function string.gsub(...)
  local results = substitute(...)
  if results then return spread(results) end
  local subject, search = string_argument(pack(...), 1), start_gsub(...)
  local _, _, replacement = ...
  while true do
    local captures = next_match(search, subject)
    if count(captures) == 0 then return spread(finish_gsub(search, subject)) end
    if is_table(replacement) then
      replace_match(search, subject, replacement[(spread(captures))])
    else
      replace_match(search, subject, (replacement(spread(captures))))
    end
  end
end

local function coercing(name)
  return function(a, b)
    local result = arithmetic(name, a, b)
    if result then return result end
    local handler = not is_string(b) and metafield(b, "__" .. name)
    if handler then return (handler(a, b)) end
    fail("attempt to " .. name .. " a '" .. type_name(a) .. "' with a '" .. type_name(b) .. "'")
  end
end

set_metatable_of_type("string", {
  __index = string,
  __add = coercing("add"),
  __sub = coercing("sub"),
  __mul = coercing("mul"),
  __div = coercing("div"),
  __idiv = coercing("idiv"),
  __mod = coercing("mod"),
  __pow = coercing("pow"),
  __unm = coercing("unm"),
})
