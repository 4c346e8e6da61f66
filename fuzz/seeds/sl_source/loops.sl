function step(n) { if (n / 2 * 2 == n) { return n / 2; } else { return 3 * n + 1; } }
function main() {
  n = 27; i = 0;
  while (n != 1 && i < 20) { i = i + 1; if (i == 3) { continue; } n = step(n) * 4611686018427387; }
  return n;
}
