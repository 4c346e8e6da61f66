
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

/** Such as `a, b and c`. @type {(items: string[]) => string} */
const listOf = (items) => new Intl.ListFormat('en-GB').format(items);

/** Cuts out the middle, since long names tend to share their start. @type {(text: string, most: number) => string} */
function shortened(text, most) {
  const [letters, head] = [[...text], Math.floor((most - 1) / 3)];
  return letters.length <= most ? text : `${letters.slice(0, head).join('')}…${letters.slice(head + 1 - most).join('')}`;
}

/** The same for names that are shown together. Two that would look alike show where they differ. @type {(texts: string[], most: number) => string[]} */
function shortenedApart(texts, most) {
  const cuts = texts.map((text) => shortened(text, most));
  return texts.map((text, index) => {
    const twins = texts.filter((other, at) => other !== text && cuts[at] === cuts[index]);
    if (twins.length === 0) return cuts[index];
    let same = 0;
    while (twins.every((twin) => twin[same] === text[same])) same++;
    return `…${text.slice(Math.max(0, same - 4)).slice(0, most - 2)}…`;
  });
}
