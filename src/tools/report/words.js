
// Numbers and lists as text.

/** @type {(share: number) => string} */
const percent = (share) => (share < 0.01 ? '<1%' : `${Math.round(share * 100)}%`);

/** @type {(millis: number) => string} */
const duration = (millis) =>
  millis >= 1000 ? `${(millis / 1000).toFixed(2)} s` : `${millis.toFixed(millis < 10 ? 2 : 0)} ms`;

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/** The first few of a list that may be long. @type {(items: string[], most: number) => string[]} */
const firstOf = (items, most) =>
  items.length > most ? [...items.slice(0, most), `and ${items.length - most} more`] : items;

/** An operation's cases, with equal ones counted. @type {(cases: string[]) => string} */
const listOf = (cases) =>
  [...Map.groupBy(cases, (it) => it)].map(([name, all]) => (all.length > 1 ? `${name} ×${all.length}` : name)).join(', ');
