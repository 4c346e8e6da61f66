local function message(text, ...)
  local chunk, problem = load(text, "=t")
  return problem or select(2, pcall(chunk, ...))
end

for text, expected in pairs {
  ["return a.b"] = "t:1: attempt to index a nil value (global 'a')",
  ["local t = {}\nreturn t.x.y"] = "t:2: attempt to index a nil value (field 'x')",
  ["local t = {} t:go()"] = "t:1: attempt to call a nil value (method 'go')",
  ["local up; (function() return #up end)()"] = "t:1: attempt to get length of a nil value (upvalue 'up')",
  ["local n = {} return 1 .. 2 .. n .. 3"] = "t:1: attempt to concatenate a table value (local 'n')",
  ["local x = 0.5 return 1 | x"] = "t:1: number (local 'x') has no integer representation",
  ["return 'a' + 1"] = "t:1: attempt to add a 'string' with a 'number'",
  ["return {} < 1"] = "t:1: attempt to compare table with number",
  ["return 1 // 0"] = "t:1: attempt to divide by zero",
  ["local t = {} t[0 / 0] = 1"] = "t:1: table index is NaN",
  ["for i = 1, 2, 0 do end"] = "t:1: 'for' step is zero",
  ["local x <close> = 1"] = "t:1: variable 'x' got a non-closable value",
  ["return ('x'):rep({})"] = "t:1: bad argument #1 to 'rep' (number expected, got table)",
  ["table.insert(nil, 1)"] = "t:1: bad argument #1 to 'insert' (table expected, got nil)",
  ["assert(false, 'why')"] = "t:1: why",
  ["local function f() error('up', 2) end\nf()"] = "t:2: up",
  ["x = = 1"] = "t:1: unexpected symbol near '='",
  ["local function f() return 1 + f() end return f()"] = "t:1: stack overflow",
} do
  assert(message(text) == expected, message(text))
end

for i = 1, 50 do
  local thrown = {}
  local ok, caught = pcall(function() if i % 10 == 0 then error(thrown) end return i end)
  assert(ok == (i % 10 ~= 0) and caught == (ok and i or thrown))
end

local function inner() error("deep") end
local function outer() inner() end
local _, trace = xpcall(outer, debug.traceback)
assert(trace:find("deep\nstack traceback:\n\t%[C%]: in function 'error'\n\t[^\n]*: in upvalue 'inner'\n"), trace)
assert(select(2, xpcall(error, error)) == "error in error handling")
