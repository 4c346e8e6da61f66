// Breadth-first search with a queue: the degrees of separation in a random network.
function mod(a, b) { return a - a / b * b; }

function list() {
  self = new();
  self.items = new();
  self.length = 0;
  return self;
}

function push(self, item) {
  self.items[self.length] = item;
  self.length = self.length + 1;
}

function network(size, links) {
  people = list();
  while (people.length < size) {
    person = new();
    person.friends = list();
    person.seenIn = 0;
    person.distance = 0;
    push(people, person);
  }
  seed = 3;
  while (links > 0) {
    seed = mod(seed * 48271, 2147483647);
    a = people.items[mod(seed, size)];
    b = people.items[mod(seed / size, size)];
    push(a.friends, b);
    push(b.friends, a);
    links = links - 1;
  }
  return people;
}

function sumOfDistances(start, search) {
  start.seenIn = search;
  start.distance = 0;
  queue = list();
  push(queue, start);
  sum = 0;
  head = 0;
  while (head < queue.length) {
    person = queue.items[head];
    head = head + 1;
    sum = sum + person.distance;
    i = 0;
    while (i < person.friends.length) {
      friend = person.friends.items[i];
      if (friend.seenIn != search) {
        friend.seenIn = search;
        friend.distance = person.distance + 1;
        push(queue, friend);
      }
      i = i + 1;
    }
  }
  return sum;
}

function main() {
  people = network(5000, 15000);
  total = 0;
  search = 1;
  while (search <= 1000) {
    total = total + sumOfDistances(people.items[search - 1], search);
    search = search + 1;
  }
  println(total);
}
