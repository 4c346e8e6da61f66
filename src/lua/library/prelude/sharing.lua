local _, internals, _G = ...
local next, pairs, rawget, rawset, setmetatable = _G.next, _G.pairs, _G.rawget, _G.rawset, _G.setmetatable

local guards, originals = setmetatable({}, {__mode = "k"}), setmetatable({}, {__mode = "k"})
local OPERATORS = {
  "__add", "__sub", "__mul", "__div", "__idiv", "__mod", "__pow", "__unm", "__band", "__bor", "__bxor", "__shl",
  "__shr", "__bnot", "__concat", "__eq", "__lt", "__le", "__tostring", "__name",
}

function internals.refuse_change()
  fail("attempt to change a shared module")
end

-- A table that reads as `t` does, and cannot be written. So are the tables in it.
local function guard(t)
  if not is_table(t) then return t end
  if guards[t] then return guards[t] end
  local metatable = {__metatable = false, __newindex = internals.refuse_change}
  for i = 1, #OPERATORS do metatable[OPERATORS[i]] = metafield(t, OPERATORS[i]) end
  metatable.__index = function(_, key) return guard(t[originals[key] or key]) end
  metatable.__len = function() return #t end
  metatable.__call = metafield(t, "__call") and function(_, ...) return t(...) end
  metatable.__pairs = function()
    local step, state, key = pairs(t)
    return function()
      local value
      key, value = step(state, key)
      return guard(key), guard(value)
    end
  end
  local proxy = setmetatable({}, metatable)
  guards[t], originals[proxy] = proxy, t
  return proxy
end

-- Also hides each class in the module from `getmetatable` on its instances.
function internals.share(module)
  local pending, seen = {module}, {}
  while #pending > 0 do
    local t = pending[#pending]
    pending[#pending] = nil
    if is_table(t) and not seen[t] and not originals[t] then
      seen[t] = true
      if rawget(t, "__index") and rawget(t, "__metatable") == nil then rawset(t, "__metatable", guard(t)) end
      for _, value in next, t do pending[#pending + 1] = value end
    end
  end
  return guard(module)
end

-- The metatable of strings for a guest that shares them with modules. It finds what the guest adds to its own
-- `string`, but only after the standard methods.
local standard, of_strings = {}, {}
for name, method in next, _G.string do standard[name] = method end
for event, handler in next, _G.getmetatable("") do of_strings[event] = handler end

function internals.shared_string_metatable(string)
  local metatable, methods = {}, {}
  for name, method in next, standard do methods[name] = method end
  for event, handler in next, of_strings do metatable[event] = handler end
  metatable.__index = setmetatable(methods, {__index = string})
  metatable.__metatable = guard(metatable)
  return metatable
end
