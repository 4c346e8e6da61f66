// The run, as data.rs writes it, and what follows from it.

/** @typedef {[source: number, startByte: number, endByte: number, line: number]} Place */
/** @typedef {{name: string, place: Place?, cost: string, cases: string[]}} Operation */
/** @typedef {{callee: number, place: Place?, calls: number}} Site */
/**
 * A call in a target's latest code, which may be that of a target inlined there. An indirect one
 * has no callee.
 * @typedef {{caller: number, callee: number?, place: Place?, isInlined: boolean, reason: string}} Inlining
 */
/** @typedef {'tree' | 'bytecode' | 'ir' | 'asm'} Stage */
/**
 * @typedef {Record<Stage, string> & {
 *   name: string, cloneOf: number?, place: Place?, calls: number, heat: number, size: number,
 *   isCompiled: boolean, failedSpeculations: string[], operations: Operation[], sites: Site[],
 *   inlinings: Inlining[],
 * }} Target
 */
/**
 * `target` is null if that was freed before the end.
 * @typedef {{
 *   millis: number, kind: string, target: number?, name: string, place: Place?, detail: string,
 * }} Happening
 */
/** The samples at one place. @typedef {{target: number?, name: string, place: Place?, isCompiled: boolean, millis: number}} Spent */
/** @typedef {Site & {caller: number, isInlined: boolean}} Call */

/**
 * @type {{
 *   title: string, millis: number, compileMillis: number, compilations: number,
 *   inlinedCalls: number, deoptimizations: number, clones: number, collections: number,
 *   dropped: number, sources: {name: string, text: string}[], targets: Target[],
 *   events: Happening[], times: Spent[],
 * }}
 */
const run = JSON.parse(document.getElementById('data')?.textContent ?? '');
const { targets, events } = run;

/** @type {(target: number) => number} */
const originalOf = (target) => {
  const source = targets[target].cloneOf;
  return source === null ? target : originalOf(source);
};

/** @type {(times?: Spent[]) => number} */
const millisOf = (times = []) => times.reduce((sum, it) => sum + it.millis, 0);
const sampledMillis = millisOf(run.times);
const timesOf = Map.groupBy(run.times, (it) => it.target);
/** Fewer samples than this say little, and such a run is not slow. */
const isSampled = sampledMillis >= 10;

/** @type {(times?: Spent[]) => number} */
const shareOf = (times) => (isSampled ? millisOf(times) / sampledMillis : 0);

/** Each original with its clones after it, by their time and then by their heat. */
const families = new Map(
  [...Map.groupBy(targets.keys(), originalOf)]
    .map(([original, all]) => ({ original, all, heat: all.reduce((sum, it) => sum + targets[it].heat, 0) }))
    .map((it) => ({ ...it, share: shareOf(it.all.flatMap((target) => timesOf.get(target) ?? [])) }))
    .sort((a, b) => b.share - a.share || b.heat - a.heat)
    .map(({ original, all }) => [original, all]),
);

const inlinings = targets.flatMap((target, compiled) => target.inlinings.map((it) => ({ ...it, compiled })));
const inliningsBySite = Map.groupBy(inlinings, (it) => `${it.caller} ${it.callee} ${it.place}`);

/** @type {(call: {caller: number, callee: number?, place: Place?}) => typeof inlinings} */
const inliningsAt = ({ caller, callee, place }) => inliningsBySite.get(`${caller} ${callee} ${place}`) ?? [];

/** @type {Call[]} */
const calls = targets.flatMap((target, caller) => target.sites.map((site) =>
  ({ ...site, caller, isInlined: inliningsAt({ ...site, caller }).some((it) => it.isInlined) })));
/** The indirect calls that a compilation met, once each. */
const indirectCallsFrom = Map.groupBy(
  [...inliningsBySite.values()].map(([first]) => first).filter((it) => it.callee === null), (it) => it.caller);
const callsTo = Map.groupBy(calls, (call) => call.callee);
const callsFrom = Map.groupBy(calls, (call) => call.caller);
const eventsOf = Map.groupBy(events, (event) => event.target);
const eventsAt = Map.groupBy(events, (event) => `${event.kind} ${event.place}`);

/** @type {(kind: string, place: Place?) => Happening[]} */
const happenedAt = (kind, place) => (place && eventsAt.get(`${kind} ${place}`)) || [];

/** @type {(kind: string, target: number) => Happening[]} */
const happenedTo = (kind, target) => (eventsOf.get(target) ?? []).filter((it) => it.kind === kind);

/** Whether its sites have all gone to other targets of its family. @type {(target: number) => boolean} */
function isSuperseded(target) {
  if (callsTo.has(target) || families.get(originalOf(target))?.length === 1) return false;
  // Indirect calls still reach an original.
  return targets[target].cloneOf !== null || !targets[target].isCompiled;
}

/** @type {(target: number) => string} */
function stateOf(target) {
  if (isSuperseded(target)) return 'superseded';
  if (targets[target].isCompiled) return 'compiled';
  if (happenedTo('fail', target).length) return 'not compilable';
  if (callsTo.get(target)?.some((call) => call.isInlined)) return 'inlined';
  const last = eventsOf.get(target)?.findLast((it) => it.kind === 'compile' || it.kind === 'invalidate');
  if (last) return last.kind === 'compile' ? 'loop compiled' : 'deoptimized';
  return targets[target].calls ? 'interpreted' : 'never ran';
}
