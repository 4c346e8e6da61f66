local function insert(node, key)
  if not node then
    return {key = key, left = nil, right = nil}
  end
  if key < node.key then
    node.left = insert(node.left, key)
  elseif key > node.key then
    node.right = insert(node.right, key)
  end
  return node
end

local function remove(node, key)
  if not node then
    return nil
  elseif key < node.key then
    node.left = remove(node.left, key)
    return node
  elseif key > node.key then
    node.right = remove(node.right, key)
    return node
  elseif not node.left then
    return node.right
  elseif not node.right then
    return node.left
  end
  local next = node.right
  while next.left do
    next = next.left
  end
  node.key = next.key
  node.right = remove(node.right, next.key)
  return node
end

local function contains(node, key)
  while node and node.key ~= key do
    if key < node.key then
      node = node.left
    else
      node = node.right
    end
  end
  return node ~= nil
end

local function sum(node)
  if not node then
    return 0
  end
  return sum(node.left) + node.key + sum(node.right)
end

local function main()
  local root = nil
  local seed = 17
  for _ = 1, 800000 do
    seed = seed * 48271 % 2147483647
    local key = seed % 20000
    if contains(root, key) then
      root = remove(root, key)
    else
      root = insert(root, key)
    end
  end
  print(sum(root))
end

main()
