
// Where a reader starts: the totals, the likely causes of slowness, and the list of targets.

/** @typedef {{kind: string, weight: number, target: number, place: Place?, what: string, why: string}} Finding */

const MAX_FINDINGS = 30;
/** A target that ran less than this, and never became code, cannot be why a program is slow. */
const WARM = 1000;
/** A few deoptimizations are part of warming up. */
const MANY_DEOPTIMIZATIONS = 3;

/** @type {(target: number) => Finding[]} */
function findingsIn(target) {
  const { heat, asm, operations, place: start } = targets[target];
  const state = stateOf(target);
  /** @type {Finding[]} */
  const found = [];
  /** @type {(kind: string, rank: number, place: Place?, what: string, why: string) => void} */
  const add = (kind, rank, place, what, why) =>
    void found.push({ kind, weight: rank + heat / (heat + WARM), target, place, what, why });
  if (state === 'not compilable') add('fail', 5, start, 'Could not be compiled', 'It stays in the interpreter. Divide it into smaller functions.');
  const deoptimizations = happenedTo('deoptimize', target);
  if (deoptimizations.length >= MANY_DEOPTIMIZATIONS) {
    const { place, detail } = deoptimizations[deoptimizations.length - 1];
    add('deoptimize', deoptimizations.length > 20 ? 4 : 1, place, `Deoptimized ${deoptimizations.length} times`, `Last: ${detail}.`);
  }
  if (isSuperseded(target) || (heat < WARM && !asm && state !== 'inlined')) return found;
  if (state === 'interpreted' && heat >= 100 * WARM) add('fail', 4, start, 'Hot, but never compiled', `${heat.toLocaleString('en')} calls and loop turns were interpreted.`);
  for (const operation of operations.filter((it) => it.cost !== 'monomorphic')) {
    const [{ place, cost, cases }, name] = [operation, excerptOf(operation)];
    if (cost === 'megamorphic') add('fail', 3, place, `${name} is generic`, 'It met too many cases to cache, and looks each one up.');
    if (cost === 'polymorphic') add('varied', 0, place, `${name} has several cases`, `It tries ${cases.join(', ')}.`);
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
  const notes = [
    found.length === 0 ? 'Nothing stands out: no hot operation has several cases, and no code is lost again and again.' : '',
    found.length > MAX_FINDINGS ? `And ${found.length - MAX_FINDINGS} lesser ones.` : '',
    run.dropped ? `The run was too long to record all of it: ${counted(run.dropped, 'event')} are missing.` : '',
  ];
  fill(byId('findings'), [...items, ...notes.filter(Boolean).map((note) => html('p', 'faint', note))]);
}

function showTotals() {
  const totals = [
    [duration(run.millis), 'in all'],
    [duration(run.compileMillis), 'compiling'],
    [run.compilations, 'compilations'],
    [run.inlinedCalls, 'inlined calls'],
    [run.clones, 'clones'],
    [run.deoptimizations, 'deoptimizations'],
    [run.collections, 'collections'],
  ];
  document.title = `${run.title} · tuber inspect`;
  byId('title').textContent = run.title;
  fill(byId('totals'), totals.flatMap(([value, name]) => [html('dt', '', value.toLocaleString('en')), html('dd', '', `${name}`)]));
}

function showTargets() {
  const rows = new Map([...families.values()].flat().map((target) => [target,
    button(targets[target].cloneOf === null ? '' : 'clone', () => select(target),
      html('span', '', targets[target].name), html('span', 'faint', stateOf(target)))]));
  const [pane, filter] = [fill(byId('targets'), [...rows.values()]), /** @type {HTMLInputElement} */ (byId('filter'))];
  filter.oninput = () => rows.forEach((row, target) => {
    row.hidden = !targets[target].name.toLowerCase().includes(filter.value.toLowerCase());
  });
  selection.watchers.push(() => {
    pane.querySelector('.selected')?.classList.remove('selected');
    rows.get(selection.target)?.classList.add('selected');
    reveal(pane, pane.querySelector('.selected:not([hidden])'));
  });
}

const found = findings();
showTotals();
showFindings(found);
showTargets();
if (targets.length) select(found[0]?.target ?? [...families.keys()][0], found[0]?.place);
