
// The samples, added up by activity, line and function. Every share on the page comes from here.

/** `own` is the innermost frame of the program's. @typedef {{leaf: Stack, own: Stack?, activity: string, millis: number, ticks: number}} Sample */

/** Each with its label, and what it means. @type {Record<string, [string, string]>} */
const ACTIVITIES = {
  compiled: ['compiled', 'The program’s machine code.'],
  interpreted: ['interpreted', 'The program’s code that had not run often enough yet to be compiled, or could not be.'],
  builtin: ['builtins', 'Functions of the language’s library, with any wait for input or output.'],
  host: ['host functions', 'Functions and methods of the application that runs the program.'],
  runtime: ['runtime', 'What machine code leaves to the runtime, such as joining strings or looking up a key by its hash.'],
  collector: ['collector', 'Collecting garbage.'],
  compiler: ['compiler', 'Compiling while the program waits. Most compiling is done on another thread, and is not counted.'],
};

/** @type {(stack: Stack) => Stack?} */
const parentOf = ({ parent }) => (typeof parent === 'number' ? stacks[parent] : null);

/** @type {(stack: Stack?) => Stack?} */
const ownFrameOf = (stack) => (!stack || stack.role === 'program' ? stack : ownFrameOf(parentOf(stack)));

/** A function's original, or else what stands for it. @type {(stack: Stack) => number | string} */
const functionOf = ({ target, role, name, place }) =>
  (target !== null && role === 'program' ? originalOf(target) : `${role} ${name} ${place?.[0]}`);

/** @type {Sample[]} */
const samples = stacks.flatMap((leaf) =>
  leaf.spent.map(([activity, millis, ticks]) => ({ leaf, own: ownFrameOf(leaf), activity, millis, ticks })));
const sampledMillis = sum(samples, (it) => it.millis);
const sampleCount = sum(samples, (it) => it.ticks);
/** Fewer samples than this say little, and such a run is not slow. */
const isSampled = sampleCount >= 10;

/** @type {(some?: Sample[]) => number} */
const shareOf = (some = []) => (isSampled ? sum(some, (it) => it.millis) / sampledMillis : 0);

/** The largest group first. @type {<K>(some: Sample[], key: (sample: Sample) => K) => {key: K, samples: Sample[], share: number}[]} */
const ranked = (some, key) =>
  [...Map.groupBy(some, key)].map(([key, samples]) => ({ key, samples, share: shareOf(samples) })).sort((a, b) => b.share - a.share);

const byActivity = Map.groupBy(samples, (it) => it.activity);
/** The collector and the compiler work for the whole program, so no line has their time. @type {(sample: Sample) => boolean} */
const isOverhead = ({ activity }) => activity === 'collector' || activity === 'compiler';
const ownSamples = samples.filter((it) => it.own && !isOverhead(it));
/** A line has its time in all clones and wherever it was inlined, and that of the builtins which it calls. */
const hotLines = ranked(ownSamples, (it) => lineKey(it.own?.place ?? null));
const lineShares = new Map(hotLines.map((line) => [line.key, line.share]));
const samplesOfTarget = Map.groupBy(ownSamples, (it) => it.own?.target);
const samplesOfFunction = Map.groupBy(ownSamples, (it) => it.own && functionOf(it.own));

/** The share of each function with all that it calls. @type {() => Map<number | string, number>} */
function inclusiveShares() {
  const below = stacks.map((stack) => sum(stack.spent, (it) => it[1]));
  for (let index = stacks.length - 1; index >= 0; index--) {
    const { parent } = stacks[index];
    if (typeof parent === 'number') below[parent] += below[index];
  }
  const [functions, shares] = [stacks.map(functionOf), new Map()];
  functions.forEach((own, index) => {
    // A recursive call is counted at its outermost frame.
    let outer = stacks[index].parent;
    while (typeof outer === 'number' && functions[outer] !== own) outer = stacks[outer].parent;
    if (typeof outer !== 'number' && isSampled) shares.set(own, (shares.get(own) ?? 0) + below[index] / sampledMillis);
  });
  return shares;
}

const totalShares = inclusiveShares();

/** @type {(target: number) => number} */
const totalShareOf = (target) => totalShares.get(originalOf(target)) ?? 0;

/** The program's originals, by their own time and then by their heat. */
const functions = [...families].filter(([original]) => targets[original].role === 'program')
  .map(([original, all]) => ({ original, share: shareOf(samplesOfFunction.get(original)), heat: sum(all, (it) => targets[it].heat) }))
  .sort((a, b) => b.share - a.share || b.heat - a.heat)
  .map((it) => it.original);
