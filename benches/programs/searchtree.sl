// Mutating a long-lived structure: insertions, removals and look-ups in a binary search tree.
function mod(a, b) { return a - a / b * b; }
function null() {}

function insert(node, key) {
  if (isNull(node)) {
    leaf = new();
    leaf.key = key;
    leaf.left = null();
    leaf.right = null();
    return leaf;
  }
  if (key < node.key) {
    node.left = insert(node.left, key);
  } else {
    if (key > node.key) {
      node.right = insert(node.right, key);
    }
  }
  return node;
}

function remove(node, key) {
  if (isNull(node)) {
    return node;
  }
  if (key < node.key) {
    node.left = remove(node.left, key);
    return node;
  }
  if (key > node.key) {
    node.right = remove(node.right, key);
    return node;
  }
  if (isNull(node.left)) {
    return node.right;
  }
  if (isNull(node.right)) {
    return node.left;
  }
  next = node.right;
  while (next.left != null()) {
    next = next.left;
  }
  node.key = next.key;
  node.right = remove(node.right, next.key);
  return node;
}

function contains(node, key) {
  while (node != null() && node.key != key) {
    if (key < node.key) {
      node = node.left;
    } else {
      node = node.right;
    }
  }
  return node != null();
}

function sum(node) {
  if (isNull(node)) {
    return 0;
  }
  return sum(node.left) + node.key + sum(node.right);
}

function main() {
  root = null();
  seed = 17;
  step = 0;
  while (step < 800000) {
    seed = mod(seed * 48271, 2147483647);
    key = mod(seed, 20000);
    if (contains(root, key)) {
      root = remove(root, key);
    } else {
      root = insert(root, key);
    }
    step = step + 1;
  }
  println(sum(root));
}
