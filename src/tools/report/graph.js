
// The call graph around the selected function: its callers to the left, its callees to the right.
// A function on both sides is drawn on both, so that no arrow has to lead back.

const GRAPH = { boxes: 10, rows: 8, maxLetters: 40, letterWidth: 6.7, rowHeight: 20, gapX: 56, gapY: 8, margin: 12 };

/** @typedef {{originals: number[], omitted: number}} Column */

/** The functions one call further from those of a column, by their time. @type {(column: Column, side: 'caller' | 'callee', drawn: Set<number>) => Column} */
function nextColumn({ originals }, side, drawn) {
  const edges = originals.flatMap(familyOf).flatMap((target) => (side === 'caller' ? callsTo : callsFrom).get(target) ?? []);
  const all = distinct(edges.map((call) => originalOf(call[side]))).filter((it) => !drawn.has(it));
  const chosen = all.sort((a, b) => totalShareOf(b) - totalShareOf(a) || targets[b].heat - targets[a].heat).slice(0, GRAPH.boxes);
  all.forEach((original) => drawn.add(original));
  return { originals: chosen, omitted: all.length - chosen.length };
}

/** Two steps to either side, and more to the right if there are no callers. @type {(target: number) => Column[]} */
function columnsAround(target) {
  const middle = { originals: [originalOf(target)], omitted: 0 };
  /** @type {(side: 'caller' | 'callee', steps: number) => Column[]} */
  function wing(side, steps) {
    const [columns, drawn] = [[middle], new Set(middle.originals)];
    while (columns.length <= steps) columns.push(nextColumn(columns[columns.length - 1], side, drawn));
    return columns.slice(1).filter((column) => column.originals.length);
  }
  const callers = wing('caller', 2).reverse();
  return [...callers, middle, ...wing('callee', callers.length ? 2 : 3)];
}

/** @type {(target: number) => string} */
const rowLabel = (target) => cloneLabels.get(target) ?? functionName(target);

/** @type {(target: number, label: string, x: number, y: number, width: number) => SVGElement} */
function drawRow(target, label, x, y, width) {
  const [state, isOriginal] = [stateOf(target), targets[target].cloneOf === null];
  const share = isOriginal ? totalShareOf(target) : 0;
  const classes = [
    isOriginal ? 'original' : '',
    ['compiled', 'loop compiled', 'inlined'].includes(state) ? 'compiled' : '',
    target === selection.target ? 'selected' : '',
  ];
  const row = svg('g', { class: `row ${classes.join(' ')}`, transform: `translate(${x} ${y})` },
    svg('rect', { x: 1, y: 1, width: width - 2, height: GRAPH.rowHeight - 2, rx: 4 }),
    svg('circle', { cx: 10, cy: 10, r: 3 }),
    // The inner picture clips wide letters.
    svg('svg', { width: width - 3 }, svg('text', { x: 19, y: 14 }, label)),
    share ? svg('text', { class: 'faint', x: width - 5, y: 14, 'text-anchor': 'end' }, percent(share)) : '');
  row.onclick = () => select(target);
  return withTip(row, () => [nameOf(target), state, ...(share ? [`${percent(share)} of the time, with what it calls`] : [])]);
}

/** All the sites from one row to another. @type {(sites: Call[], from: number[], to: number[], isRecursive: boolean) => SVGElement} */
function drawEdge(sites, [, x1, y1], [x2, , y2], isRecursive) {
  const d = isRecursive
    ? `M${x1} ${y1 - 5} C${x1 + 24} ${y1 - 14} ${x1 + 24} ${y2 + 14} ${x1 + 5} ${y2 + 5}`
    : `M${x1} ${y1} C${x1 + 32} ${y1} ${x2 - 36} ${y2} ${x2 - 5} ${y2}`;
  const head = isRecursive ? `M${x1} ${y2 + 5} l6 -3 v6z` : `M${x2} ${y2} l-6 -3 v6z`;
  const kind = sites.some(refusalOf) ? 'refused' : sites.some((it) => it.isInlined) ? 'inlined' : 'called';
  const isSelected = sites.some((it) => it.caller === selection.target || it.callee === selection.target);
  const edge = svg('g', { class: kind },
    svg('path', { class: `edge ${kind}${isSelected ? ' selected' : ''}`, d }),
    svg('path', { class: 'head', d: head }),
    svg('path', { class: 'grip', d }));
  /** @type {(call: Call) => string} */
  const describe = (call) => [
    `${nameOf(call.caller)} calls ${nameOf(call.callee)}${call.place ? `, ${placeName(call.place)}` : ''}`,
    ...decisionsOn(call),
  ].join('\n');
  edge.onclick = () => select(sites[0].caller, sites[0].place);
  return withTip(edge, () => firstOf(sites.map(describe), 4));
}

/** A box for each function, with a row for each clone that is in use. @type {(column: Column) => {boxes: {all: number[], rows: number[], rest: number, height: number}[], labels: Map<number, string>, omitted: number, width: number, height: number}} */
function measureColumn({ originals, omitted }) {
  const boxes = originals.map(familyOf).map((all) => {
    const inUse = all.filter((target, index) => index === 0 || !isSuperseded(target) || target === selection.target);
    const rows = inUse.filter((target, index) => index < GRAPH.rows || target === selection.target);
    const rest = inUse.length - rows.length;
    return { all, rows, rest, height: (rows.length + Number(rest > 0)) * GRAPH.rowHeight };
  });
  const rows = boxes.flatMap((box) => box.rows);
  const labels = new Map(shortenedApart(rows.map(rowLabel), GRAPH.maxLetters).map((label, index) => [rows[index], label]));
  const letters = [...labels].map(([target, label]) => label.length + (targets[target].cloneOf === null && totalShareOf(target) ? 5 : 0));
  const height = sum(boxes, (box) => box.height + GRAPH.gapY) + (omitted ? GRAPH.rowHeight : -GRAPH.gapY);
  return { boxes, labels, omitted, width: 26 + Math.max(8, ...letters) * GRAPH.letterWidth, height };
}

/** @type {(pane: HTMLElement, target: number) => void} */
function drawGraph(pane, target) {
  const { rowHeight, gapX, gapY, margin } = GRAPH;
  const columns = columnsAround(target).map(measureColumn);
  const height = Math.max(...columns.map((column) => column.height)) + 2 * margin;
  /** @type {SVGElement[]} */
  const parts = [];
  let x = margin;
  /** For each column, the left, the right and the middle of each target's row. */
  const ends = columns.map(({ boxes, labels, omitted, width, height: own }) => {
    let y = (height - own) / 2;
    /** @type {Map<number, number[]>} */
    const rowEnds = new Map();
    for (const { all, rows, rest, height } of boxes) {
      parts.push(svg('rect', { class: 'group', x, y, width, height, rx: 5 }));
      all.filter((it) => rest && !isSuperseded(it)).forEach((it) => rowEnds.set(it, [x, x + width, y + height - rowHeight / 2]));
      rows.forEach((it, row) => {
        rowEnds.set(it, [x, x + width, y + (row + 0.5) * rowHeight]);
        parts.push(drawRow(it, labels.get(it) ?? '', x, y + row * rowHeight, width));
      });
      if (rest) parts.push(svg('text', { class: 'faint', x: x + 19, y: y + height - 6 }, `${rest} more`));
      y += height + gapY;
    }
    if (omitted) parts.push(svg('text', { class: 'faint', x: x + 19, y: y + 10 }, `and ${counted(omitted, 'other')}`));
    x += width + gapX;
    return rowEnds;
  });
  const edges = ends.flatMap((from, index) => [...from].flatMap(([caller, start]) =>
    [...Map.groupBy(callsFrom.get(caller) ?? [], (call) => call.callee)].flatMap(([callee, sites]) => {
      const isRecursive = originalOf(caller) === originalOf(callee) && originalOf(caller) === originalOf(target);
      const end = (isRecursive ? from : ends[index + 1])?.get(callee);
      return end ? [drawEdge(sites, start, end, isRecursive)] : [];
    })));
  const width = x - gapX + margin + 16;
  // Text that is smaller than this cannot be read, so the pane scrolls instead.
  const scale = Math.max(0.85, Math.min(1.1, (pane.clientWidth - 12) / width));
  const picture = svg('svg', { class: 'graph', viewBox: `0 0 ${width} ${height}`, width: width * scale, height: height * scale });
  const legend = html('span', 'legend', html('span', 'key inlined', 'inlined'), html('span', 'key called', 'called'), html('span', 'key refused', 'clone refused'));
  const hint = html('span', '', `Callers and callees of ${functionName(target)}. A filled dot marks machine code.`);
  fill(pane, [html('div', 'toolbar faint', hint, legend), fill(picture, [...edges, ...parts])]);
  reveal(pane, pane.querySelector('.row.selected'));
}
