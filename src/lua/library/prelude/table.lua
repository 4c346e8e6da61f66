local table = ...

local function length(t)
  local n = #t
  if is_integer(n) then return n end
  return to_length(n)
end

local function optional_integer(arguments, position, default)
  if nth(arguments, position) == nil then return default end
  return integer_argument(arguments, position)
end

function table.insert(...)
  local t, position, value = ...
  if not is_table(t) then table_argument(pack(...), 1, "__index", "__newindex", "__len") end
  local free = length(t) + 1
  if count(pack(...)) == 2 then
    t[free] = position
    return
  end
  if count(pack(...)) ~= 3 then fail("wrong number of arguments to 'insert'") end
  if not is_integer(position) then position = integer_argument(pack(...), 2) end
  if position ~= free and (position < 1 or position > free) then bad_argument(2, "position out of bounds") end
  if not is_table(t) and is_host_list(t) then
    t[free] = value
    for i = free, position + 1, -1 do swap_elements(t, i, i - 1) end
    return
  end
  while free > position do
    t[free] = t[free - 1]
    free = free - 1
  end
  t[position] = value
end

function table.remove(...)
  local t, position = ...
  if not is_table(t) then table_argument(pack(...), 1, "__index", "__newindex", "__len") end
  local last = length(t)
  if position == nil then
    position = last
  elseif not is_integer(position) then
    position = integer_argument(pack(...), 2)
  end
  if position ~= last and (position < 1 or position - 1 > last) then bad_argument(2, "position out of bounds") end
  if not is_table(t) and is_host_list(t) then return (remove_element(t, position)) end
  local removed = t[position]
  while position < last do
    t[position] = t[position + 1]
    position = position + 1
  end
  t[position] = nil
  return removed
end

function table.move(...)
  local source, first, last, to, target = ...
  if not is_integer(first) then first = integer_argument(pack(...), 2) end
  if not is_integer(last) then last = integer_argument(pack(...), 3) end
  if not is_integer(to) then to = integer_argument(pack(...), 4) end
  if not is_table(source) then table_argument(pack(...), 1, "__index") end
  local target_position = 5
  if target == nil then target, target_position = source, 1 end
  if not is_table(target) then table_argument(pack(...), target_position, "__newindex") end
  if last < first then return target end
  local span = last - first
  if span < 0 or span + 1 < 0 then bad_argument(3, "too many elements to move") end
  if to + span < to then bad_argument(4, "destination wrap around") end
  if to > first and to <= last and source == target then
    for i = span, 0, -1 do target[to + i] = source[first + i] end
  else
    for i = 0, span do target[to + i] = source[first + i] end
  end
  return target
end

function table.concat(...)
  local text = concat(...)
  if text then return text end
  local t, separator = ...
  if not is_table(t) then table_argument(pack(...), 1, "__index", "__len") end
  local last = length(t)
  separator = separator == nil and "" or string_argument(pack(...), 2)
  local first = optional_integer(pack(...), 3, 1)
  local parts = {}
  for i = first, (optional_integer(pack(...), 4, last)) do
    local part = t[i]
    if not is_text(part) then
      fail("invalid value (" .. type_name(part) .. ") at index " .. i .. " in table for 'concat'")
    end
    parts[i - first + 1] = part
  end
  return concat(values(parts, separator))
end

function table.unpack(...)
  local list = unpack(...)
  if list then return spread(list) end
  local t, _, last = ...
  local first = optional_integer(pack(...), 2, 1)
  last = last == nil and length(t) or integer_argument(pack(...), 3)
  if last < first then return end
  check_results(first, last)
  local copy = {}
  for i = 0, last - first do copy[i + 1] = t[first + i] end
  return spread(unpack(values(copy, 1, last - first + 1)))
end

local function ascending(a, b)
  return a < b
end

local sort

-- A view of an element ends when that moves. So the order is found first, and then each cycle of it is turned.
local function sort_host_list(list, before)
  local elements, order = {}, {}
  for i = 1, #list do elements[i], order[i] = list[i], i end
  sort(order, function(a, b) return before(elements[a], elements[b]) end)
  for start = 1, #order do
    local place = start
    while order[place] ~= start and order[place] ~= place do
      local from = order[place]
      swap_elements(list, place, from)
      order[place] = place
      place = from
    end
    order[place] = place
  end
end

-- Quicksort, with the median of three as its pivot. The first and the last of those stop the two scans,
-- so a scan that passes them shows an order that is not consistent.
function table.sort(...)
  local t, before = ...
  if not is_table(t) then table_argument(pack(...), 1, "__index", "__newindex", "__len") end
  local low, high = 1, length(t)
  if high < 2 then return end
  if high >= 0x7fffffff then bad_argument(1, "array too big") end
  if before == nil then
    before = ascending
  elseif not is_function(before) then
    function_argument(pack(...), 2)
  end
  if not is_table(t) and is_host_list(t) then
    sort_host_list(t, before)
    return
  end
  local waiting, top, seed = {}, 0, 0
  while true do
    local size = high - low
    if size > 0 then
      local first, last = t[low], t[high]
      if before(last, first) then t[low], t[high] = last, first end
    end
    local middle = (low + high) // 2
    if size > 1 then
      -- After a bad split the pivot is drawn from the middle half, so that no input is slow throughout.
      if seed ~= 0 and size > 100 then middle = low + size // 4 + seed % (size // 2) end
      local candidate, first = t[middle], t[low]
      if before(candidate, first) then
        t[middle], t[low] = first, candidate
      else
        local last = t[high]
        if before(last, candidate) then t[middle], t[high] = last, candidate end
      end
    end
    if size > 2 then
      local pivot = t[middle]
      t[middle], t[high - 1] = t[high - 1], pivot
      local i, j = low, high - 1
      while true do
        local large, small
        while true do
          i = i + 1
          large = t[i]
          if not before(large, pivot) then break end
          if i == high - 1 then fail("invalid order function for sorting") end
        end
        while true do
          j = j - 1
          small = t[j]
          if not before(pivot, small) then break end
          if j < i then fail("invalid order function for sorting") end
        end
        if j < i then
          t[high - 1], t[i] = large, pivot
          break
        end
        t[i], t[j] = small, large
      end
      -- The longer part waits, so few ever do.
      if i - low < high - i then
        waiting[top + 1], waiting[top + 2], high = i + 1, high, i - 1
      else
        waiting[top + 1], waiting[top + 2], low = low, i - 1, i + 1
      end
      top = top + 2
      if size // 128 > high - low then seed = (seed * 48271 + size) % 0x7fffffff + 1 end
    elseif top > 0 then
      top = top - 2
      low, high = waiting[top + 1], waiting[top + 2]
    else
      return
    end
  end
end

sort = table.sort
