
// Where a reader starts: how the run ended, its totals, the list of functions, and the first selection.

/** With more clones than this, the list shows only those of the selected function. */
const MAX_UNFOLDED_CLONES = 30;

function showTotals() {
  const { outcome, title, millis, compilations, compileMillis, clones, collections } = run;
  /** @type {(count: number, noun: string, kind?: string) => HTMLElement} */
  const total = (count, noun, kind = '') => {
    const parts = [html('b', '', count.toLocaleString('en')), ` ${noun}${count === 1 ? '' : 's'}`];
    return kindChoices.has(kind) ? button('link', () => showOnlyEvents(kind), ...parts) : html('span', '', ...parts);
  };
  document.title = `${title} · tuber inspect`;
  byId('title').textContent = title;
  fill(byId('totals'), [
    outcome
      ? html('span', '', html('b', `ink ${outcome.isSuccess ? 'compiled' : 'fail'}`, outcome.headline), ' after ', html('b', '', duration(millis)))
      : html('span', '', 'Recorded for ', html('b', '', duration(millis)), isSampled ? `, ${duration(sampledMillis)} of it in the program` : ''),
    withTip(total(compilations, 'compilation', 'compile'), () => [`${duration(compileMillis)} on all threads together`]),
    withTip(total(clones, 'clone', 'split'), () => ['A clone is a copy of a function for the callers that pass it one sort of value.']),
    withTip(total(countOf(events.filter((it) => it.kind === 'deoptimize')), 'deoptimization', 'deoptimize'),
      () => ['Machine code has met something that it was not made for, and has handed over to the interpreter.']),
    total(collections, 'collection'),
  ]);
}

/** @type {(outcome: Outcome) => void} */
function showFailure({ headline, place, lines: [first, ...rest] }) {
  const head = html('div', '', html('b', 'ink fail', headline), html('b', '', first.text), lineLink(null, place));
  const lines = rest.map(({ text, place }) => html('div', '', html('span', '', text), lineLink(null, place)));
  fill(byId('outcome'), [head, ...lines]).hidden = false;
}

function showFunctions() {
  const rows = new Map(functions.flatMap(familyOf).map((target) => {
    const isClone = cloneLabels.has(target);
    const share = shareOf(isClone ? samplesOfTarget.get(target) : samplesOfFunction.get(target));
    const state = !isClone && isSuperseded(target) ? 'cloned' : stateOf(target);
    return [target, button(isClone ? 'clone' : '', () => select(target),
      html('b', '', share ? percent(share) : ''), html('span', 'name', ...breakable(rowLabel(target)), html('span', 'note faint', state)))];
  }));
  const [pane, filter] = [fill(byId('functions'), [...rows.values()]), /** @type {HTMLInputElement} */ (byId('filter'))];
  const hideRows = (filter.oninput = () => rows.forEach((row, target) => {
    const { place } = targets[target];
    const text = `${nameOf(target)} ${place && run.sources.length > 1 ? fileNames[place[0]] : ''}`;
    const isFolded = cloneLabels.size > MAX_UNFOLDED_CLONES && cloneLabels.has(target) && originalOf(target) !== originalOf(selection.target ?? target);
    row.hidden = filter.value ? !text.toLowerCase().includes(filter.value.toLowerCase()) : isFolded;
  }));
  filter.onkeydown = (event) => {
    const matches = event.key === 'Enter' ? [...rows.keys()].filter((target) => !rows.get(target)?.hidden) : [];
    if (matches.length) select(matches.find((target) => targets[target].name === filter.value) ?? matches[0]);
  };
  selection.watchers.push(() => {
    hideRows();
    pane.querySelector('.selected')?.classList.remove('selected');
    rows.get(selection.target ?? -1)?.classList.add('selected');
    reveal(pane, pane.querySelector('.selected:not([hidden])'));
  });
}

/** What the address names, or else the failure, the hottest line or the worst finding. */
function selectFirst() {
  const [saved, failure] = [savedSelection(), run.outcome?.place];
  const first = saved.target !== null ? saved
    : failure ? { target: null, place: failure }
      : (isSampled ? hotLines[0]?.samples[0].own : found[0]?.spots[0]);
  selection.view = saved.view && tabs.has(saved.view) ? saved.view : isSampled ? 'flames' : 'graph';
  selection.target = functions[0] ?? null;
  select(first ? first.target : selection.target, first?.place);
}

const found = findings();
showTotals();
if (run.outcome?.lines.length) showFailure(run.outcome);
showActivities();
showTime();
showFindings(found);
listSources();
showFunctions();
showTabs();
selectFirst();
addEventListener('hashchange', selectFirst);
