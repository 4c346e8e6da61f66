"use strict";

function emptyTable(shops, colours) {
  const table = new Map();
  for (let shop = 0; shop < shops; shop++) {
    const counts = new Map();
    for (let colour = 0; colour < colours; colour++) counts.set("colour" + colour, 0);
    table.set("shop" + shop, counts);
  }
  return table;
}

function main() {
  let seed = 5, total = 0;
  for (let day = 0; day < 300; day++) {
    const table = emptyTable(300, 8);
    for (let sale = 0; sale < 5000; sale++) {
      seed = (seed * 48271) % 2147483647 | 0;
      const counts = table.get("shop" + seed % 300);
      const colour = "colour" + (seed / 300 | 0) % 8;
      counts.set(colour, counts.get(colour) + 1);
      total += counts.get(colour);
    }
  }
  console.log(total);
}

main();
