
// The likely causes of slowness.

/** @typedef {{kind: string, weight: number, target: number, place: Place?, what: string, why: string}} Finding */

const MAX_FINDINGS = 30;
/** A target that ran less than this, and never became code, cannot be why a program is slow. */
const WARM = 1000;
/** A few deoptimizations are part of warming up. */
const MANY_DEOPTIMIZATIONS = 3;

/** Nor can one that has less than this share of the time. */
const MIN_SHARE = 0.01;

const ownShares = new Map([...timesOf].map(([target, times]) => [target, shareOf(times)]));
const inliningsOf = Map.groupBy(inlinings.filter((it) => it.isInlined), (it) => it.callee);

/** The most time that a target may have had: its own, and that of the code that samples count it towards. @type {(target: number) => number} */
function shareAround(target) {
  const inlined = inliningsOf.get(target) ?? [];
  const callers = (callsTo.get(target) ?? []).map((call) => call.caller);
  const around = new Set([target, ...callers, ...inlined.map((it) => it.compiled)]);
  return [...around].reduce((sum, it) => sum + (ownShares.get(it) ?? 0), 0);
}

/** @type {(target: number) => Finding[]} */
function findingsIn(target) {
  const { heat, asm, operations, place: start } = targets[target];
  const state = stateOf(target);
  /** @type {Finding[]} */
  const found = [];
  const share = isSampled ? shareAround(target) : heat / (heat + WARM);
  if (isSampled && share < MIN_SHARE) return found;
  /** @type {(kind: string, rank: number, place: Place?, what: string, why: string) => void} */
  const add = (kind, rank, place, what, why) =>
    void found.push({ kind, weight: (1 + rank) * share, target, place, what, why });
  if (state === 'not compilable') add('fail', 5, start, 'Could not be compiled', 'It stays in the interpreter. Divide it into smaller functions.');
  const deoptimizations = happenedTo('deoptimize', target);
  const losses = happenedTo('invalidate', target);
  if (losses.length >= MANY_DEOPTIMIZATIONS) {
    const { place, detail } = losses[losses.length - 1];
    add('deoptimize', losses.length > 20 ? 4 : 1, place ?? start, `Lost its code ${losses.length} times`, `Last: ${detail}.`);
  }
  if (deoptimizations.length >= MANY_DEOPTIMIZATIONS) {
    const { place, detail } = deoptimizations[deoptimizations.length - 1];
    add('deoptimize', deoptimizations.length > 20 ? 4 : 1, place, `Deoptimized ${deoptimizations.length} times`, `Last: ${detail}.`);
  }
  if (isSuperseded(target) || (heat < WARM && !asm && state !== 'inlined')) return found;
  if (state === 'interpreted' && heat >= 100 * WARM) add('fail', 4, start, 'Hot, but never compiled', `${heat.toLocaleString('en')} calls and loop turns were interpreted.`);
  for (const operation of operations.filter((it) => it.cost !== 'monomorphic')) {
    const [{ place, cost, cases }, name] = [operation, excerptOf(operation)];
    if (cost === 'megamorphic') add('fail', 3, place, `${name} is generic`, 'It met too many cases to cache, and looks each one up.');
    if (cost === 'polymorphic') add('varied', 0, place, `${name} has several cases`, `It tries each in turn: ${listOf(cases)}.`);
  }
  for (const { place } of indirectCallsFrom.get(target) ?? []) {
    if (!found.some((it) => `${it.place}` === `${place}`)) add('varied', 2, place, 'A call has many targets', 'It cannot be inlined.');
  }
  const refusals = Map.groupBy((callsTo.get(target) ?? []).filter(refusalOf), refusalOf);
  for (const [reason, sites] of refusals) add('varied', 2, start, `Not split at ${counted(sites.length, 'site')}`, `Refused because ${reason}.`);
  return found;
}

/** The worst first, and once for all the clones of a function. @type {() => Finding[]} */
function findings() {
  const all = [...targets.keys()].flatMap(findingsIn).sort((a, b) => b.weight - a.weight);
  return [...Map.groupBy(all, (it) => `${it.place} ${it.what}`).values()].map(([worst]) => worst);
}

/** @type {(found: Finding[]) => void} */
function showFindings(found) {
  const items = found.slice(0, MAX_FINDINGS).map(({ kind, target, place, what, why }) =>
    button(kind, () => select(target, place),
      html('b', '', what),
      html('span', '', `${targets[target].name}${place ? `, line ${place[3]}` : ''}`),
      html('span', 'faint', why)));
  const isWarmingUp = interpretedShare > 0.5;
  const notes = [
    isWarmingUp ? `${percent(interpretedShare)} of the time was interpreted. A function or loop is compiled only once it has run often.` : '',
    found.length === 0 && !isWarmingUp ? 'Nothing stands out: no hot operation has several cases, and no code is lost again and again.' : '',
    found.length > MAX_FINDINGS ? `And ${found.length - MAX_FINDINGS} lesser ones.` : '',
    run.dropped ? `The run was too long to record all of it: ${counted(run.dropped, 'event')} are missing.` : '',
  ];
  fill(byId('findings'), [...items, ...notes.filter(Boolean).map((note) => html('p', 'faint', note))]);
}
