"use strict";

function network(size, links) {
  const people = [];
  while (people.length < size) {
    people.push({friends: [], seenIn: 0, distance: 0});
  }
  let seed = 3;
  for (let i = 0; i < links; i++) {
    seed = seed * 48271 % 2147483647;
    const a = people[seed % size];
    const b = people[Math.floor(seed / size) % size];
    a.friends.push(b);
    b.friends.push(a);
  }
  return people;
}

function sumOfDistances(start, search) {
  start.seenIn = search;
  start.distance = 0;
  const queue = [start];
  let sum = 0;
  for (let head = 0; head < queue.length; head++) {
    const person = queue[head];
    sum += person.distance;
    for (let i = 0; i < person.friends.length; i++) {
      const friend = person.friends[i];
      if (friend.seenIn !== search) {
        friend.seenIn = search;
        friend.distance = person.distance + 1;
        queue.push(friend);
      }
    }
  }
  return sum;
}

function main() {
  const people = network(5000, 15000);
  let total = 0;
  for (let search = 1; search <= 1000; search++) {
    total += sumOfDistances(people[search - 1], search);
  }
  console.log(String(total));
}

main();
