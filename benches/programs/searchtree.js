"use strict";

function insert(node, key) {
  if (node === null) {
    return {key, left: null, right: null};
  }
  if (key < node.key) {
    node.left = insert(node.left, key);
  } else if (key > node.key) {
    node.right = insert(node.right, key);
  }
  return node;
}

function remove(node, key) {
  if (node === null) {
    return null;
  }
  if (key < node.key) {
    node.left = remove(node.left, key);
    return node;
  }
  if (key > node.key) {
    node.right = remove(node.right, key);
    return node;
  }
  if (node.left === null) {
    return node.right;
  }
  if (node.right === null) {
    return node.left;
  }
  let next = node.right;
  while (next.left !== null) {
    next = next.left;
  }
  node.key = next.key;
  node.right = remove(node.right, next.key);
  return node;
}

function contains(node, key) {
  while (node !== null && node.key !== key) {
    node = key < node.key ? node.left : node.right;
  }
  return node !== null;
}

function sum(node) {
  return node === null ? 0 : sum(node.left) + node.key + sum(node.right);
}

function main() {
  let root = null;
  let seed = 17;
  for (let step = 0; step < 800000; step++) {
    seed = seed * 48271 % 2147483647;
    const key = seed % 20000 | 0;
    root = contains(root, key) ? remove(root, key) : insert(root, key);
  }
  console.log(String(sum(root)));
}

main();
