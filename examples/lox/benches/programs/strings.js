// The twin of strings.lox.

/** @param {number} n */
function digit(n) {
  if (n < 1) return "0";
  if (n < 2) return "1";
  if (n < 3) return "2";
  return "3";
}

// Counts the words of `length` more digits after `prefix` that equal `wanted`.
/** @param {string} prefix @param {number} length @param {string} wanted */
function search(prefix, length, wanted) {
  if (length === 0) {
    if (prefix === wanted) return 1;
    return 0;
  }
  let found = 0;
  for (let i = 0; i < 4; i = i + 1) found = found + search(prefix + digit(i), length - 1, wanted);
  return found;
}

/** @param {string} piece @param {number} count */
function repeat(piece, count) {
  let text = "";
  for (let i = 0; i < count; i = i + 1) text = text + piece;
  return text;
}

/** @param {string} state */
function after(state) {
  if (state === "red") return "red and amber";
  if (state === "red and amber") return "green";
  if (state === "green") return "amber";
  return "red";
}

console.log(search("#", 11, "#01230123012"));

let equal = 0;
for (let i = 0; i < 2000; i = i + 1) {
  if (repeat("abcdef", 1000) === repeat("abc" + "def" + "abcdef", 500)) equal = equal + 1;
}
console.log(equal);

let state = "red";
for (let i = 0; i < 20000001; i = i + 1) state = after(state);
console.log(state);
