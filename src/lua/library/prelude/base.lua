local _G, internals = ...

_G._VERSION = "Lua 5.4"
internals.next = _G.next

function internals.next_element(t, index)
  if not is_integer(index) then index = integer_argument(pack(t, index), 2) end
  index = index + 1
  local value = t[index]
  if value == nil then return nil end
  return index, value
end

local next = _G.next

local function iterate(view, keys)
  local index = 0
  return function()
    while true do
      index = index + 1
      local key = keys[index]
      if key == nil then return nil end
      local value = view[key]
      if value ~= nil then return key, value end
    end
  end
end

function _G.pairs(...)
  local t = any_argument(pack(...), 1)
  local keys = not is_table(t) and keys_of_view(t)
  if keys then return iterate(t, keys), t, nil end
  local handler = metafield(t, "__pairs")
  if handler == nil then return next, t, nil end
  local iterator, state, control = handler(t)
  return iterator, state, control
end

function _G.pcall(...)
  local f = ...
  if f == nil then any_argument(pack(...), 1) end
  return try(values(true, f(spread(after(pack(...), 1)))), values(false, caught()))
end

-- The interceptor calls the handler of these two, before the stack is unwound.
function _G.xpcall(...)
  local f, handler = ...
  if not is_function(handler) then function_argument(pack(...), 2) end
  return try(values(true, f(spread(after(pack(...), 2)))), values(false, caught()))
end

function internals.call_traced(...)
  local _, f = ...
  return try(values(true, f(spread(after(pack(...), 2)))), values(false, caught()))
end

local to_text = internals.to_text

local function describe(problem)
  if is_text(problem) then return traceback(problem) end
  if metafield(problem, "__tostring") then return (to_text(problem)) end
  return traceback("(error object is a " .. type_name(problem) .. " value)")
end
internals.describe = describe

function _G.tostring(...)
  return (to_text(any_argument(pack(...), 1)))
end

function _G.print(...)
  if print_plain(pack(...)) then return end
  for i = 1, count(pack(...)) do
    write_output(i > 1 and "\t" or "", (to_text(nth(pack(...), i))))
  end
  end_line()
end

local function warn_of(problem)
  write_warning("error in __gc (", is_string(problem) and problem or "error object is not a string", ")")
end

function internals.finalize(value)
  local handler = metafield(value, "__gc")
  if handler ~= nil then try(handler(value), warn_of(caught())) end
end

function internals.call_hook(hook, event, line)
  hook(event, line)
end
