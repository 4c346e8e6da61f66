
// The flame graph: each function below its caller, as wide as its share of the time.

/**
 * @typedef {{
 *   name: string, key: number | string, target: number?, kind: string, millis: number, own: Sample[],
 *   parent: Flame?, children: Map<number | string, Flame>,
 * }} Flame
 */

const FLAME_HEIGHT = 20;
/** A narrower one could not be seen. */
const MIN_FLAME_PIXELS = 2;

/** @type {(parent: Flame?, key: number | string, name: string, kind: string, target?: number?) => Flame} */
function flameIn(parent, key, name, kind, target = null) {
  const flame = parent?.children.get(key) ?? { name, key, target, kind, millis: 0, own: [], parent, children: new Map() };
  parent?.children.set(key, flame);
  return flame;
}

/** Clones count as their function, and a function that calls itself is drawn once. @type {() => Flame} */
function buildFlames() {
  const root = flameIn(null, 'all', 'all', 'passing');
  /** @type {Map<Stack?, Flame>} */
  const flames = new Map();
  for (const stack of stacks) {
    const [key, { parent, role }] = [functionOf(stack), stack];
    const outer = parent === 'unknown' ? flameIn(root, parent, '(outer calls not recorded)', 'passing') : flames.get(parentOf(stack)) ?? root;
    const kind = role === 'program' ? ranked(samplesOfFunction.get(outer.children.has(key) ? null : key) ?? [], tierOf).find((it) => it.key && it.share >= 0.005)?.key : role;
    flames.set(stack, outer.key === key ? outer : flameIn(outer, key, frameName(stack), kind || 'passing', typeof key === 'number' ? key : null));
  }
  for (const sample of samples) {
    const [outer, { activity }] = [flames.get(sample.leaf) ?? root, sample];
    const leaf = isOverhead(sample) ? flameIn(outer, activity, `(${activity})`, activity) : outer;
    leaf.own.push(sample);
    for (let flame = /** @type {Flame?} */ (leaf); flame; flame = flame.parent) flame.millis += sample.millis;
  }
  return root;
}

/** @type {(sample: Sample) => string} */
const tierOf = ({ activity }) => ({ interpreted: 'interpreted', compiled: 'compiled', runtime: 'compiled' })[activity] ?? '';

const flames = { root: /** @type {Flame?} */ (null), zoomed: /** @type {Flame?} */ (null) };

/** @type {(flame: Flame) => string[]} */
const describeFlame = ({ name, millis, own }) => [
  name,
  `${percent(millis / sampledMillis)} of the time, ${duration(millis)}, with what it calls`,
  ...ranked(own, (it) => it.activity).map(({ key, share }) => `${percent(share)} in itself, ${ACTIVITIES[key][0]}`),
];

/** @type {(pane: HTMLElement) => void} */
function drawFlames(pane) {
  if (!isSampled) return void fill(pane, [html('p', 'faint', 'The run was too short to tell.')]);
  const zoomed = (flames.zoomed ??= flames.root ??= buildFlames());
  const [area, pixels, hadFocus] = [html('div', 'flames'), pane.clientWidth - 20, pane.contains(document.activeElement)];
  let rows = 0;
  /** @type {(flame: Flame, row: number, left: number, width: number) => HTMLElement} */
  function add(flame, row, left, width) {
    const isSelected = selection.target !== null && flame.key === originalOf(selection.target);
    const [label, room] = [`${flame.name} ${percent(flame.millis / sampledMillis)}`, Math.floor((width * pixels - 6) / 6.4)];
    const box = button(`${flame.kind}${isSelected ? ' selected' : ''}`, () => {
      flames.zoomed = flame;
      const hottest = ranked(flame.own, (it) => lineKey(it.own?.place ?? null))[0]?.samples[0].own;
      select(flame.target ?? hottest?.target ?? null, hottest?.place);
    }, room < Math.min(6, flame.name.length) ? '' : label.length <= room ? label : shortened(flame.name, room));
    box.setAttribute('aria-label', label);
    Object.assign(box.style, { top: `${row * FLAME_HEIGHT}px`, left: `${left * 100}%`, width: `${width * 100}%` });
    rows = Math.max(rows, row + 1);
    return area.appendChild(withTip(box, () => describeFlame(flame)));
  }
  /** @type {(flame: Flame, row: number, left: number) => void} */
  function addChildren(flame, row, left) {
    for (const child of [...flame.children.values()].sort((a, b) => b.millis - a.millis)) {
      const width = child.millis / zoomed.millis;
      if (width * pixels < MIN_FLAME_PIXELS) return;
      add(child, row, left, width);
      addChildren(child, row + 1, left);
      left += width;
    }
  }
  const path = [zoomed];
  for (let outer = zoomed.parent; outer; outer = outer.parent) path.unshift(outer);
  const widest = path.map((flame, row) => add(flame, row, 0, 1)).at(-1);
  addChildren(zoomed, path.length, 0);
  area.style.height = `${rows * FLAME_HEIGHT}px`;
  const hint = 'Each function is below its caller, and as wide as its time. Click one to zoom in, and one above it to zoom out.';
  fill(pane, [html('div', 'toolbar faint', html('span', '', hint), html('span', '', counted(sampleCount, 'sample'))), area]);
  if (hadFocus) widest?.focus();
}
