
// The source, with each operation in the colour of its cost.

const COSTS = ['none', 'uninitialized', 'monomorphic', 'polymorphic', 'megamorphic'];

/** The operations that have one span, in a function and in its clones. @typedef {{start: number, end: number, uses: Use[]}} Spot */
/** @typedef {{target: number, operation: Operation}} Use */

/** @type {Use[]} */
const uses = targets.flatMap((it, target) => it.operations.map((operation) => ({ target, operation })));
const usesBySource = Map.groupBy(uses, (use) => use.operation.place?.[0]);
const sourceChoice = /** @type {HTMLSelectElement} */ (byId('sources'));
/** @type {{source: number, pieces: [HTMLElement, Spot][]}} */
const shown = { source: -1, pieces: [] };

/** Outer spots before those inside them. @type {(source: number) => Spot[]} */
function spotsOf(source) {
  const bySpan = Map.groupBy(usesBySource.get(source) ?? [], (use) => `${use.operation.place}`);
  const spots = [...bySpan.values()].map((uses) => {
    const [, start, end] = /** @type {Place} */ (uses[0].operation.place);
    return { start, end, uses };
  });
  // An operation around a whole block, such as one that closes a variable, says nothing of what is in it.
  let nextThatRan = Infinity;
  return spots.sort((a, b) => b.start - a.start || a.end - b.end).filter(({ start, end, uses }) => {
    const costs = uses.map((use) => COSTS.indexOf(use.operation.cost));
    const [hasRun, hasSeveral] = ['uninitialized', 'monomorphic'].map((cost) => costs.some((it) => it > COSTS.indexOf(cost)));
    const isAround = nextThatRan < end && (!hasRun || (!hasSeveral && sourceBytes[source].subarray(start, Math.min(end, start + 200)).includes(10)));
    if (hasRun) nextThatRan = start;
    return !isAround;
  }).reverse();
}

/** Cuts `length` bytes into runs, each with its innermost spot. @type {(spots: Spot[], length: number) => [number, number, Spot | undefined][]} */
function runsOf(spots, length) {
  /** @type {[number, number, Spot | undefined][]} */
  const runs = [];
  /** @type {Spot[]} */
  const open = [];
  let done = 0;
  for (const next of [...spots, { start: length, end: length, uses: [] }]) {
    while (done < next.start) {
      const innermost = open.at(-1);
      const end = Math.min(innermost?.end ?? length, next.start);
      if (end > done) runs.push([done, (done = end), innermost]);
      else open.pop();
    }
    open.push(next);
  }
  return runs;
}

/** @type {(spot: Spot) => string[]} */
function describeSpot(spot) {
  return [...Map.groupBy(spot.uses, (use) => use.operation.name).values()].flatMap((uses) => {
    const lines = uses.map(({ target, operation }) =>
      `${uses.length > 1 ? `${cloneLabels.get(target) ?? 'the original'}: ` : ''}${describeCases(operation)}`);
    return [uses[0].operation.excerpt, ...firstOf(lines, 12)];
  });
}

/** @type {(source: number) => void} */
function showSource(source) {
  const [bytes, decoder] = [sourceBytes[source], new TextDecoder()];
  const lines = [html('div', '')];
  Object.assign(shown, { source, pieces: [] });
  for (const [start, end, spot] of runsOf(spotsOf(source), bytes.length)) {
    decoder.decode(bytes.subarray(start, end)).split('\n').forEach((text, index) => {
      if (index) lines.push(html('div', ''));
      const piece = spot && text ? withTip(html('span', '', text), () => describeSpot(spot)) : text;
      if (spot && typeof piece !== 'string') shown.pieces.push([piece, spot]);
      lines[lines.length - 1].append(piece);
    });
  }
  lines.forEach((line, index) => {
    const share = lineShares.get(lineKey([source, 0, 0, index + 1])) ?? 0;
    line.dataset.line = `${index + 1}`;
    if (share >= 0.005) line.dataset.share = percent(share);
  });
  fill(byId('source'), lines);
  sourceChoice.value = `${source}`;
  paintSource();
}

/** The selected target shows its own costs, and any other function the worst of its clones that are in use. */
function paintSource() {
  for (const [piece, spot] of shown.pieces) {
    const own = spot.uses.filter((use) => use.target === selection.target);
    const inUse = own.length ? own : spot.uses.filter((use) => !isSuperseded(use.target));
    const worst = inUse.reduce((worst, use) => Math.max(worst, COSTS.indexOf(use.operation.cost)), 0);
    piece.className = COSTS[worst];
  }
}

function listSources() {
  const bySource = Map.groupBy(ownSamples, (it) => it.own?.place?.[0]);
  const files = [...run.sources.keys()].map((source) => ({ source, share: shareOf(bySource.get(source)) }));
  fill(sourceChoice, files.sort((a, b) => b.share - a.share).map(({ source, share }) =>
    new Option(`${shortened(fileNames[source], 60)}${share ? ` (${percent(share)})` : ''}`, `${source}`)));
  sourceChoice.hidden = run.sources.length < 2;
  sourceChoice.onchange = () => {
    const source = Number(sourceChoice.value);
    const hottest = hotLines.find((line) => line.samples[0].own?.place?.[0] === source)?.samples[0].own;
    select(hottest?.target ?? null, hottest?.place ?? [source, 0, 0, 1]);
  };
}

selection.watchers.push(() => {
  const [pane, { place }] = [byId('source'), selection];
  if (place && place[0] !== shown.source) showSource(place[0]);
  else paintSource();
  pane.querySelector('.selected')?.classList.remove('selected');
  const line = place && pane.children[place[3] - 1];
  line?.classList.add('selected');
  reveal(pane, line);
});
