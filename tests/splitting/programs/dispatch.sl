// Calls that are polymorphic whoever calls them: a tree of objects that carry their own method.
function one(self) { return 1; }
function two(self) { return 2; }
function plus(self) { return self.left.run(self.left) + self.right.run(self.right); }
function minus(self) { return self.left.run(self.left) - self.right.run(self.right); }

function node(run) {
  made = new();
  made.run = run;
  return made;
}

function build(depth, salt) {
  isEven = salt / 2 * 2 == salt;
  if (depth == 0) {
    if (isEven) { return node(one); }
    return node(two);
  }
  made = node(minus);
  if (isEven) { made.run = plus; }
  made.left = build(depth - 1, salt * 3 / 2);
  made.right = build(depth / 2, salt + 1);
  return made;
}

function round() {
  tree = build(6, 5);
  return tree.run(tree);
}
