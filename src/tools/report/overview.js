
// Where a reader starts: the totals, the list of targets, and the first selection.

function showTotals() {
  /** @type {(count: number, noun: string) => string[]} */
  const total = (count, noun) => [count.toLocaleString('en'), count === 1 ? noun : `${noun}s`];
  const totals = [
    [duration(run.millis), 'in all'],
    [duration(run.compileMillis), 'compiling'],
    ...(isSampled ? [[percent(interpretedShare), 'interpreted']] : []),
    total(run.compilations, 'compilation'),
    total(run.inlinedCalls, 'inlined call'),
    total(run.clones, 'clone'),
    total(run.deoptimizations, 'deoptimization'),
    total(run.collections, 'collection'),
  ];
  document.title = `${run.title} · tuber inspect`;
  byId('title').textContent = run.title;
  fill(byId('totals'), totals.flatMap(([value, name]) => [html('dt', '', value), html('dd', '', name)]));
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
showTime();
showFindings(found);
showTargets();
const first = found[0] ?? (isSampled ? hotLines[0] : undefined);
if (targets.length) select(first?.target ?? [...families.keys()][0], first?.place);
