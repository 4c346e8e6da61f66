local lfs, internals, _G = ...
local setmetatable = _G.setmetatable

lfs._VERSION = "LuaFileSystem 1.8.0"

local directory = {__name = "directory metatable"}
directory.__index = directory

function directory.next(self)
  if not self.names then bad_argument(1, "closed directory") end
  self.count = self.count + 1
  local name = self.names[self.count]
  if not name then self.names = nil end
  return name
end

function directory.close(self)
  self.names = nil
end
directory.__close = directory.close

function lfs.dir(...)
  local listing = setmetatable({names = list_directory(...), count = 0}, directory)
  return directory.next, listing, nil, listing
end

-- Unix has no text mode.
function lfs.setmode(...)
  open_file(...)
  return true, "binary"
end

internals.preload.lfs = function()
  return lfs
end
