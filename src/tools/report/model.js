// The run, as data.rs writes it, and the calls and events in it.

/** @typedef {[source: number, startByte: number, endByte: number, line: number]} Place */
/** A kind of value, one function, or one layout of keys. @typedef {{form: string, text: string, noun: string, target: number?}} Sketch */
/**
 * `accepted` has a sketch for each operand of each case, and `met` the first operands that have made cases.
 * @typedef {{
 *   name: string, place: Place?, excerpt: string, cost: string, cases: string[],
 *   accepted: (number?)[][], met: number[],
 * }} Operation
 */
/** @typedef {{callee: number, place: Place?, calls: number}} Site */
/**
 * A call in a target's latest code, which may be that of a target inlined there. An indirect one
 * has no callee.
 * @typedef {{caller: number, callee: number?, place: Place?, isInlined: boolean, reason: string}} Inlining
 */
/** @typedef {'tree' | 'bytecode' | 'ir' | 'asm'} Stage */
/**
 * A function or a clone of one. `purpose` has a clone's parameters, each with its sketch.
 * @typedef {Record<Stage, string> & {
 *   name: string, role: string, cloneOf: number?, purpose: [string, number][], place: Place?,
 *   calls: number, heat: number, size: number, isCompiled: boolean, obstacle: string?,
 *   operations: Operation[], sites: Site[], pastSites: Site[], inlinings: Inlining[],
 * }} Target
 */
/**
 * `target` is null if that was freed before the end. `count` includes later ones that were not kept.
 * @typedef {{
 *   millis: number, count: number, kind: string, target: number?, clone: number?, name: string, place: Place?,
 *   detail: string, cause: 'TypeChange' | 'NewCase' | 'Error' | 'Runtime' | null,
 * }} Happening
 */
/**
 * A frame on top of an earlier stack, with the samples that had exactly these frames.
 * @typedef {{
 *   parent: number | 'unknown' | null, target: number?, name: string, role: string, place: Place?,
 *   spent: [activity: string, millis: number, ticks: number][],
 * }} Stack
 */
/** @typedef {{headline: string, isSuccess: boolean, place: Place?, lines: {text: string, place: Place?}[]}} Outcome */
/** @typedef {Site & {caller: number, isInlined: boolean, isIndirect?: boolean}} Call */

/**
 * @type {{
 *   title: string, millis: number, compileMillis: number, compilations: number, clones: number,
 *   collections: number, dropped: number, outcome: Outcome?, sources: {name: string, text: string}[],
 *   sketches: Sketch[], targets: Target[], events: Happening[], stacks: Stack[],
 * }}
 */
const run = JSON.parse(document.getElementById('data')?.textContent ?? '');
const { targets, events, sketches, stacks } = run;

/** @type {<T>(items: Iterable<T>, key?: (item: T) => unknown) => T[]} */
const distinct = (items, key = (item) => item) => [...Map.groupBy(items, key).values()].map(([first]) => first);

/** @type {<T>(items: T[], value: (item: T) => number) => number} */
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

// A call that is about to be split drops its cases, but it has run.
for (const operation of targets.flatMap((target) => target.operations)) {
  if (operation.cost === 'uninitialized' && operation.met.length) {
    Object.assign(operation, { cost: 'monomorphic', accepted: operation.met.map((sketch) => [sketch]) });
  }
}

/** @type {(some: Happening[]) => number} */
const countOf = (some) => sum(some, (event) => event.count);

/** @type {(target: number) => number} */
const originalOf = (target) => {
  const source = targets[target].cloneOf;
  return source === null ? target : originalOf(source);
};

/** Each original with its clones after it. */
const families = Map.groupBy(targets.keys(), originalOf);

/** @type {(target: number) => number[]} */
const familyOf = (target) => families.get(originalOf(target)) ?? [];

/** @type {(place: Place?) => string} */
const lineKey = (place) => `${place?.[0]} ${place?.[3]}`;

const inlinings = targets.flatMap((target, compiled) => target.inlinings.map((it) => ({ ...it, compiled })));
const inliningsBySite = Map.groupBy(inlinings, (it) => `${it.caller} ${it.callee} ${it.place}`);
const inlinedTargets = new Set(inlinings.filter((it) => it.isInlined).map((it) => it.callee));

/** @type {(call: {caller: number, callee: number?, place: Place?}) => typeof inlinings} */
const inliningsAt = ({ caller, callee, place }) => inliningsBySite.get(`${caller} ${callee} ${place}`) ?? [];

/** The sites that exist at the end, those that the run has dropped, and the indirect calls in samples. @type {() => Call[]} */
function allCalls() {
  /** @type {(list: 'sites' | 'pastSites') => (Site & {caller: number})[]} */
  const sitesIn = (list) => targets.flatMap((target, caller) => target[list].map((site) => ({ ...site, caller })));
  const compiled = inlinings.flatMap(({ caller, callee, place }) => (callee === null ? [] : [{ caller, callee, place, calls: 0 }]));
  const direct = distinct([...sitesIn('sites'), ...compiled, ...sitesIn('pastSites')], (it) => `${it.caller} ${originalOf(it.callee)} ${it.place}`);
  /** @type {(call: Site & {caller: number}) => string} */
  const byLine = (call) => `${call.caller} ${originalOf(call.callee)} ${lineKey(call.place)}`;
  const known = new Set(direct.map(byLine));
  // A tail call takes its caller off the stack, so samples tell who calls only where no site does.
  const genericLines = new Set(targets.flatMap((target, caller) =>
    target.operations.filter((it) => it.cost === 'megamorphic').map((it) => `${caller} ${lineKey(it.place)}`)));
  const sampled = stacks.flatMap(({ parent, target: callee, role }) => {
    const { target: caller, place } = typeof parent === 'number' ? stacks[parent] : { target: null, place: null };
    const isIndirect = role === 'program' && (!place || genericLines.has(`${caller} ${lineKey(place)}`));
    return caller !== null && callee !== null && isIndirect ? [{ caller, callee, place, calls: 0, isIndirect }] : [];
  });
  return [...direct, ...distinct(sampled, byLine).filter((call) => !known.has(byLine(call)))]
    .map((call) => ({ ...call, isInlined: inliningsAt(call).some((it) => it.isInlined) }));
}

const calls = allCalls();
const callsTo = Map.groupBy(calls, (call) => call.callee);
const callsFrom = Map.groupBy(calls, (call) => call.caller);
const targetsWithSites = new Set(targets.flatMap((target) => target.sites.map((site) => site.callee)));
const eventsOf = Map.groupBy(events, (event) => event.target);
const eventsAt = Map.groupBy(events, (event) => `${event.kind} ${event.place}`);

/** @type {(kind: string, place: Place?) => Happening[]} */
const happenedAt = (kind, place) => (place && eventsAt.get(`${kind} ${place}`)) || [];

/** @type {(kind: string, target: number) => Happening[]} */
const happenedTo = (kind, target) => (eventsOf.get(target) ?? []).filter((it) => it.kind === kind);

/** Whether its sites have all gone to other targets of its family. @type {(target: number) => boolean} */
function isSuperseded(target) {
  if (targetsWithSites.has(target) || familyOf(target).length === 1) return false;
  // Indirect calls still reach an original.
  return targets[target].cloneOf !== null || !targets[target].isCompiled;
}

/** @type {(target: number) => string} */
function stateOf(target) {
  const { isCompiled, obstacle, calls } = targets[target];
  if (isCompiled && !isSuperseded(target)) return 'compiled';
  if (obstacle) return 'not compilable';
  if (inlinedTargets.has(target)) return 'inlined';
  if (isSuperseded(target)) return 'no longer used';
  const last = eventsOf.get(target)?.findLast((it) => it.kind === 'compile' || it.kind === 'invalidate');
  if (last) return last.kind === 'compile' ? 'loop compiled' : 'code discarded';
  return calls ? 'interpreted' : 'never ran';
}
