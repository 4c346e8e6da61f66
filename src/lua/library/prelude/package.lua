local package, internals, _G = ...
local string = registry()._LOADED.string
local gmatch, gsub, match = string.gmatch, string.gsub, string.match

local function read_all(reader)
  local text = ""
  while true do
    local piece = reader()
    if piece == nil or piece == "" then return text end
    if not is_text(piece) then fail("reader function must return a string") end
    text = text .. piece
  end
end

function _G.load(...)
  local source, name = ...
  if is_text(source) then return spread(load_text(...)) end
  function_argument(pack(...), 1)
  local text, problem = try(read_all(source), values(nil, caught()))
  if not text then return nil, problem end
  return spread(load_text(text, name or "=(load)", spread(after(pack(...), 2))))
end

_G.loadfile = internals.loadfile

function _G.dofile(path)
  local chunk, problem = spread(load_file(path))
  if not chunk then rethrow(problem) end
  return chunk()
end

local loaded, preload = registry()._LOADED, {}
registry()._PRELOAD = preload
internals.preload = preload
package.loaded, package.preload = loaded, preload
package.config = "/\n;\n?\n!\n-\n"
package.path = search_path("LUA_PATH", "/usr/local/share/lua/5.4/?.lua;/usr/local/share/lua/5.4/?/init.lua;"
  .. "/usr/local/lib/lua/5.4/?.lua;/usr/local/lib/lua/5.4/?/init.lua;"
  .. "/usr/share/lua/5.4/?.lua;/usr/share/lua/5.4/?/init.lua;./?.lua;./?/init.lua")
package.cpath = search_path("LUA_CPATH",
  "/usr/local/lib/lua/5.4/?.so;/usr/lib/x86_64-linux-gnu/lua/5.4/?.so;/usr/lib/lua/5.4/?.so;./?.so")

local NO_C_MODULES = "tuber cannot load C modules"

function package.loadlib(...)
  string_argument(pack(...), 1)
  string_argument(pack(...), 2)
  return nil, NO_C_MODULES, "absent"
end

local function replace(text, old, new)
  return (gsub(text, gsub(old, "%W", "%%%0"), (gsub(new, "%%", "%%%%"))))
end

local function search(name, path, separator, replacement)
  if separator ~= "" then name = replace(name, separator, replacement) end
  path = replace(path, "?", name)
  for file in gmatch(path, "[^;]+") do
    if is_readable(file) then return file end
  end
  return nil, "no file '" .. replace(path, ";", "'\n\tno file '") .. "'"
end

function package.searchpath(...)
  local _, _, separator, replacement = ...
  local name, path = string_argument(pack(...), 1), string_argument(pack(...), 2)
  separator = separator == nil and "." or string_argument(pack(...), 3)
  return search(name, path, separator, replacement == nil and "/" or string_argument(pack(...), 4))
end

local function search_in(field, name)
  if not searches_files() then return nil end
  local path = package[field]
  if not is_text(path) then fail("'package." .. field .. "' must be a string") end
  return search(name, path, ".", "/")
end

local function refuse(name, file, reason)
  fail("error loading module '" .. name .. "' from file '" .. file .. "':\n\t" .. reason)
end

local function search_c(name, library)
  local file, tried = search_in("cpath", library)
  if file then refuse(name, file, NO_C_MODULES) end
  return tried
end

package.searchers = {
  function(...)
    local name = string_argument(pack(...), 1)
    local loader = preload[name]
    if loader ~= nil then return loader, ":preload:" end
    loader = resolve(name)
    if loader then return loader, name end
    if searches_files() then return "no field package.preload['" .. name .. "']" end
  end,
  function(...)
    local name = string_argument(pack(...), 1)
    local file, tried = search_in("path", name)
    if not file then return tried end
    local chunk, problem = spread(load_file(file))
    if not chunk then refuse(name, file, problem) end
    return chunk, file
  end,
  function(...)
    local name = string_argument(pack(...), 1)
    return search_c(name, name)
  end,
  function(...)
    local name = string_argument(pack(...), 1)
    local root = match(name, "^([^.]*)%.")
    if root then return search_c(name, root) end
  end,
}

local function find_loader(name)
  local searchers, tried = package.searchers, ""
  if not is_table(searchers) then fail("'package.searchers' must be a table") end
  local i = 1
  while searchers[i] ~= nil do
    local loader, data = searchers[i](name)
    if is_function(loader) then return loader, data end
    if is_text(loader) then tried = tried .. "\n\t" .. loader end
    i = i + 1
  end
  fail("module '" .. name .. "' not found" .. ((tried == "" and not searches_files()) and "" or ":") .. tried)
end

function _G.require(...)
  local name = string_argument(pack(...), 1)
  local module = shared_module(name) or loaded[name]
  if module then return module end
  local loader, data = find_loader(name)
  module = loader(name, data)
  if module ~= nil then loaded[name] = module end
  if loaded[name] == nil then loaded[name] = true end
  return loaded[name], data
end
