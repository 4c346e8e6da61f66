local io, internals = ...

io.stdin, io.stdout, io.stderr = spread(standard_files())
registry()._IO_input, registry()._IO_output = io.stdin, io.stdout

local function lines(file, formats, closes)
  if count(formats) > 250 then bad_argument(252, "too many arguments") end
  return function()
    return spread(read_item(file, formats, closes))
  end
end

function io.lines(...)
  local formats = after(pack(...), 1)
  if (...) == nil then return lines(open_file(registry()._IO_input), formats, false) end
  local file = open_to_read(...)
  return lines(file, formats, true), nil, nil, file
end

local file = {
  close = internals.file_close,
  flush = internals.file_flush,
  read = internals.file_read,
  seek = internals.file_seek,
  setvbuf = internals.file_setvbuf,
  write = internals.file_write,
}

function file.lines(...)
  return lines(open_file(...), after(pack(...), 1), false)
end

local metatable = {
  __name = "FILE*",
  __index = file,
  __gc = internals.file_discard,
  __close = internals.file_discard,
  __tostring = internals.file_tostring,
}
registry()["FILE*"] = metatable
set_metatable_of_type("FILE*", metatable)
