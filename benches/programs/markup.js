"use strict";

function tag(name, content) {
  return "<" + name + ">" + content + "</" + name + ">";
}

function status(stock) {
  if (stock === 0) {
    return "sold out";
  }
  if (stock < 4) {
    return "only " + stock + " left";
  }
  return "in stock";
}

function render(stocks, size) {
  let rows = "";
  for (let i = 0; i < size; i++) {
    rows += tag("tr", tag("td", "item " + i) + tag("td", status(stocks[i])));
  }
  return tag("table", rows);
}

function main() {
  const size = 30;
  const stocks = [];
  for (let i = 0; i < size; i++) {
    stocks.push(i);
  }
  let seed = 9;
  let shown = "";
  let changes = 0;
  for (let edit = 0; edit < 40000; edit++) {
    seed = seed * 48271 % 2147483647;
    stocks[seed % size] = Math.floor(seed / size) % 12;
    const page = render(stocks, size);
    if (page !== shown) {
      shown = page;
      changes++;
    }
  }
  console.log(String(changes));
  console.log(shown);
}

main();
