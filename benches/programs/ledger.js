"use strict";

function random(state, limit) {
  state.seed = state.seed * 48271 % 2147483647;
  return state.seed % limit | 0;
}

function transfer(balances, from, to, amount) {
  if (balances.get(from) < amount) {
    return 0;
  }
  balances.set(from, balances.get(from) - amount);
  balances.set(to, balances.get(to) + amount);
  return amount;
}

function simulate(state, size, transfers) {
  const accounts = [];
  const balances = new Map();
  for (let i = 0; i < size; i++) {
    accounts.push(100000000 + random(state, 900000000));
    balances.set(accounts[i], 1000);
  }
  let moved = 0;
  for (let i = 0; i < transfers; i++) {
    const from = accounts[random(state, size)];
    const to = accounts[random(state, size)];
    moved += transfer(balances, from, to, random(state, 500));
  }
  return moved;
}

function main() {
  const state = {seed: 13};
  let total = 0;
  for (let bank = 0; bank < 20; bank++) {
    total += simulate(state, 20000, 200000);
  }
  console.log(String(total));
}

main();
