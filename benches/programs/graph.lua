local floor = math.floor

local function network(size, links)
  local people = {}
  for i = 1, size do
    people[i] = {friends = {}, seenIn = 0, distance = 0}
  end
  local seed = 3
  for _ = 1, links do
    seed = seed * 48271 % 2147483647
    local a = people[seed % size + 1]
    local b = people[floor(seed / size) % size + 1]
    a.friends[#a.friends + 1] = b
    b.friends[#b.friends + 1] = a
  end
  return people
end

local function sumOfDistances(start, search)
  start.seenIn = search
  start.distance = 0
  local queue = {start}
  local sum = 0
  local head, tail = 1, 1
  while head <= tail do
    local person = queue[head]
    head = head + 1
    sum = sum + person.distance
    for i = 1, #person.friends do
      local friend = person.friends[i]
      if friend.seenIn ~= search then
        friend.seenIn = search
        friend.distance = person.distance + 1
        tail = tail + 1
        queue[tail] = friend
      end
    end
  end
  return sum
end

local function main()
  local people = network(5000, 15000)
  local total = 0
  for search = 1, 1000 do
    total = total + sumOfDistances(people[search], search)
  end
  print(total)
end

main()
