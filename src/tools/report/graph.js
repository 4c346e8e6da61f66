
// The call graph: a box for each function with a row for each clone, callers to the left.

const GRAPH = { boxes: 40, rows: 8, width: 108, rowHeight: 20, gapX: 44, gapY: 10, margin: 14 };

/** The selected function and the nearest others. @type {() => number[]} */
function functionsToDraw() {
  const chosen = new Set([originalOf(selection.target)]);
  /** @type {(original: number) => void} */
  const offer = (original) => void (chosen.size < GRAPH.boxes && chosen.add(original));
  for (const original of chosen) {
    for (const target of families.get(original) ?? []) {
      callsTo.get(target)?.forEach((call) => offer(originalOf(call.caller)));
      callsFrom.get(target)?.forEach((call) => offer(originalOf(call.callee)));
    }
  }
  // Then the other functions that call or are called.
  for (const [original, all] of families) if (all.some((it) => callsTo.has(it) || callsFrom.has(it))) offer(original);
  return [...chosen].sort((a, b) => a - b);
}

/** Puts each function right of all its callers, but for those that it calls back. @type {(functions: number[]) => number[][]} */
function columnsOf(functions) {
  const callees = new Map(functions.map((original) => {
    const all = (families.get(original) ?? []).flatMap((target) => callsFrom.get(target) ?? []);
    return [original, new Set(all.map((call) => originalOf(call.callee)).filter((it) => it !== original))];
  }));
  /** @type {number[]} */
  const order = [];
  const unvisited = new Set(functions);
  /** @type {(original: number) => void} */
  const visit = (original) => {
    if (!unvisited.delete(original)) return;
    [...(callees.get(original) ?? [])].reverse().forEach(visit);
    order.unshift(original);
  };
  functions.filter((it) => ![...callees.values()].some((called) => called.has(it))).forEach(visit);
  functions.forEach(visit);
  /** @type {number[][]} */
  const columns = [];
  for (const original of order) {
    const depth = columns.findLastIndex((column) => column.some((it) => callees.get(it)?.has(original)));
    (columns[depth + 1] ??= []).push(original);
  }
  return columns;
}

/** @type {(target: number, x: number, y: number) => SVGElement} */
function drawRow(target, x, y) {
  const { name, cloneOf, calls } = targets[target];
  const state = stateOf(target);
  const label = cloneOf === null ? name : name.slice(name.lastIndexOf('<') + 1, -1);
  const classes = [
    cloneOf === null ? 'original' : '',
    ['compiled', 'loop compiled', 'inlined'].includes(state) ? 'compiled' : '',
    target === selection.target ? 'selected' : '',
  ];
  const row = svg('g', { class: `row ${classes.join(' ')}`, transform: `translate(${x} ${y})` },
    svg('rect', { x: 1, y: 1, width: GRAPH.width - 2, height: GRAPH.rowHeight - 2, rx: 4 }),
    svg('circle', { cx: 10, cy: 10, r: 3 }),
    // The inner picture clips wide letters.
    svg('svg', { width: GRAPH.width - 3 }, svg('text', { x: 19, y: 14 }, label.length > 14 ? `${label.slice(0, 13)}…` : label)));
  row.onclick = () => select(target);
  return withTip(row, () => [name, `${state}, ${counted(calls, 'profiled call')}`]);
}

/** All the sites from one row to another. @type {(sites: Call[], from: number[], to: number[]) => SVGElement} */
function drawEdge(sites, [left, y1], [x2, y2]) {
  const x1 = left + GRAPH.width;
  const isRecursive = left === x2;
  const d = isRecursive
    ? `M${x1} ${y1 - 4} C${x1 + 24} ${y1 - 12} ${x1 + 24} ${y2 + 12} ${x1 + 5} ${y2 + 4}`
    : `M${x1} ${y1} C${x1 + 28} ${y1} ${x2 - 32} ${y2} ${x2 - 5} ${y2}`;
  const head = isRecursive ? `M${x1} ${y2 + 4} l6 -3 v6z` : `M${x2} ${y2} l-6 -3 v6z`;
  const kind = sites.some(refusalOf) ? 'refused' : sites.some((it) => it.isInlined) ? 'inlined' : 'called';
  const isSelected = sites.some((it) => it.caller === selection.target || it.callee === selection.target);
  const edge = svg('g', { class: kind },
    svg('path', { class: `edge ${kind}${isSelected ? ' selected' : ''}`, d }),
    svg('path', { class: 'head', d: head }),
    svg('path', { class: 'grip', d }));
  /** @type {(call: Call) => string} */
  const describe = (call) => [
    `${targets[call.caller].name} calls ${targets[call.callee].name}${call.place ? `, line ${call.place[3]}` : ''}`,
    ...decisionsOn(call),
  ].join('\n');
  edge.onclick = () => select(sites[0].caller, sites[0].place);
  return withTip(edge, () => firstOf(sites.map(describe), 4));
}

function drawGraph() {
  const { width, rowHeight, gapX, gapY, margin } = GRAPH;
  const functions = functionsToDraw();
  const columns = columnsOf(functions).map((column) => column.map((original) => {
    const all = families.get(original) ?? [];
    const rows = all.filter((target, index) => index < GRAPH.rows || target === selection.target);
    return { all, rows, height: (rows.length + Number(rows.length < all.length)) * rowHeight };
  }));
  const heights = columns.map((column) => column.reduce((sum, box) => sum + box.height + gapY, -gapY));
  const height = Math.max(...heights) + 2 * margin;
  /** The middle of the left side of each target's row. @type {Map<number, number[]>} */
  const ends = new Map();
  const boxes = columns.flatMap((column, index) => {
    const x = margin + index * (width + gapX);
    let y = (height - heights[index]) / 2;
    return column.map(({ all, rows, height }) => {
      const box = svg('g', {}, svg('rect', { class: 'group', x, y, width, height, rx: 5 }));
      all.forEach((target) => ends.set(target, [x, y + height - rowHeight / 2]));
      rows.forEach((target, row) => {
        ends.set(target, [x, y + (row + 0.5) * rowHeight]);
        box.append(drawRow(target, x, y + row * rowHeight));
      });
      const rest = all.length - rows.length;
      if (rest) box.append(svg('text', { class: 'faint', x: x + 19, y: y + height - 6 }, `${rest} more`));
      y += height + gapY;
      return box;
    });
  });
  const drawn = calls.filter((call) => ends.has(call.caller) && ends.has(call.callee));
  const bundles = Map.groupBy(drawn, (call) => `${ends.get(call.caller)} ${ends.get(call.callee)}`);
  const edges = [...bundles.values()].map((sites) =>
    drawEdge(sites, ends.get(sites[0].caller) ?? [], ends.get(sites[0].callee) ?? []));
  const [pane, fullWidth] = [byId('graph'), columns.length * (width + gapX) - gapX + 2 * margin + 10];
  // Text that is smaller than this cannot be read, so the pane scrolls instead.
  const scale = Math.max(0.8, Math.min(1.15, (pane.offsetWidth - 12) / fullWidth, (pane.offsetHeight - 12) / height));
  const size = { viewBox: `0 0 ${fullWidth} ${height}`, width: fullWidth * scale, height: height * scale };
  fill(pane, [fill(svg('svg', size), [...edges, ...boxes])]);
  reveal(pane, pane.querySelector('.row.selected'));
  const isPart = functions.length === GRAPH.boxes && families.size > GRAPH.boxes;
  byId('graph-note').textContent = isPart ? `the nearest ${functions.length} of ${counted(families.size, 'function')}` : '';
}

selection.watchers.push(drawGraph);
