
// What makes an operation have several cases, in the program's terms.

/**
 * `form` is that of the sketches. For just one layout, it is `dictionary` if that has keys which are
 * stored by their hash, and `class` if it is met in several cases.
 * @typedef {{form: string, items: number[]}} Variety
 */

/** @type {(layout: number) => boolean} */
const isDictionary = (layout) => sketches[layout].text.endsWith('…}');

/** @type {(operation: Operation) => Variety?} */
function varietyOf({ accepted, met, cost }) {
  const operands = Array.from(accepted[0] ?? [], (_, operand) => accepted.flatMap((it) => it[operand] ?? []));
  // A generic case has taken the place of those that said what they accept.
  if (cost === 'megamorphic') operands[0] = [...(operands[0] ?? []), ...met];
  for (const all of operands) {
    for (const form of ['function', 'layout']) {
      const items = distinct(all).filter((sketch) => sketches[sketch].form === form);
      if (items.length > 1) return { form, items };
    }
  }
  const kinds = operands.map((all) => distinct(all, (sketch) => sketches[sketch].noun)).find((all) => all.length > 1);
  if (kinds) return { form: 'kind', items: kinds };
  const layouts = operands[0]?.filter((sketch) => sketches[sketch].form === 'layout') ?? [];
  if (cost === 'megamorphic' && layouts.length && isDictionary(layouts[0])) return { form: 'dictionary', items: [layouts[0]] };
  return layouts.length > 1 && sketches[layouts[0]].text.includes('<') ? { form: 'class', items: [layouts[0]] } : null;
}

/** @type {(items: number[]) => string} */
const nounsOf = (items) => listOf(items.map((sketch) => sketches[sketch].noun).map((noun) => (/^(nil|null)$/.test(noun) ? noun : `${noun}s`)));

/** For a tip. @type {(operation: Operation) => string} */
function describeCases(operation) {
  const { cost, accepted, cases } = operation;
  if (cost === 'uninitialized') return 'never ran';
  const variety = cost === 'monomorphic' ? null : varietyOf(operation);
  const met = variety && variety.form !== 'dictionary' ? firstOf(variety.items.map(sketchName), 6) : distinct(accepted.flat().flatMap((it) => it ?? [])).map(sketchName);
  const count = cost === 'megamorphic' ? 'too many cases to tell apart' : cases.length <= 1 ? 'one case' : `${cases.length} cases`;
  return met.length ? `${count}: ${met.join(', ')}` : count;
}
