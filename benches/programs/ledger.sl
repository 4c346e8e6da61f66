// A hash map with sparse integer keys: transfers between accounts with nine-digit numbers.
function mod(a, b) { return a - a / b * b; }

function random(state, limit) {
  state.seed = mod(state.seed * 48271, 2147483647);
  return mod(state.seed, limit);
}

function transfer(balances, from, to, amount) {
  if (balances[from] < amount) {
    return 0;
  }
  balances[from] = balances[from] - amount;
  balances[to] = balances[to] + amount;
  return amount;
}

function simulate(state, size, transfers) {
  accounts = new();
  balances = new();
  i = 0;
  while (i < size) {
    accounts[i] = 100000000 + random(state, 900000000);
    balances[accounts[i]] = 1000;
    i = i + 1;
  }
  moved = 0;
  while (transfers > 0) {
    from = accounts[random(state, size)];
    to = accounts[random(state, size)];
    moved = moved + transfer(balances, from, to, random(state, 500));
    transfers = transfers - 1;
  }
  return moved;
}

function main() {
  state = new();
  state.seed = 13;
  total = 0;
  bank = 0;
  while (bank < 20) {
    total = total + simulate(state, 20000, 200000);
    bank = bank + 1;
  }
  println(total);
}
