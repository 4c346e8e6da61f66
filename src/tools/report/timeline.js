
// When code was made and lost.

/** @type {Record<string, {lane: number, verb: string}>} */
const TIMED = {
  split: { lane: 0, verb: 'split' },
  compile: { lane: 1, verb: 'compiled' },
  deoptimize: { lane: 2, verb: 'deoptimized' },
  invalidate: { lane: 2, verb: 'discarded' },
  replace: { lane: 2, verb: 'replaced' },
  fail: { lane: 2, verb: 'not compiled' },
};
const LANES = ['splits', 'code made', 'code lost'];
const onlySelected = /** @type {HTMLInputElement} */ (byId('only-selected'));

/** @type {(event: Happening) => string} */
const nameIn = (event) => (event.target === null ? event.name : targets[event.target].name);

/** The scale is logarithmic, since most happens at the start. @type {(timed: Happening[]) => SVGElement} */
function drawLanes(timed) {
  const [left, width] = [72, Math.max(200, byId('lanes').clientWidth - 20)];
  const first = Math.max(0.001, events[0]?.millis ?? 0.1) / 1.2;
  /** @type {(millis: number) => number} */
  const xOf = (millis) =>
    left + Math.round(((width - left - 3) * Math.log(Math.max(1, millis / first))) / Math.log(Math.max(2, run.millis / first)));
  const lanes = LANES.flatMap((name, lane) => [
    svg('text', { class: 'faint', x: 0, y: 12 + lane * 16 }, name),
    svg('line', { class: 'lane', x1: left, x2: width, y1: 8 + lane * 16, y2: 8 + lane * 16 }),
  ]);
  const decades = Array.from({ length: 9 }, (_, power) => 10 ** (power - 1));
  const marks = decades.filter((it) => it > first && xOf(it) < width - 70).map((it) =>
    svg('text', { class: 'faint', x: xOf(it), y: 61, 'text-anchor': 'middle' }, it < 1000 ? `${it} ms` : `${it / 1000} s`));
  const end = svg('text', { class: 'faint', x: width, y: 61, 'text-anchor': 'end' }, duration(run.millis));
  const ticks = [...Map.groupBy(timed, (it) => `${TIMED[it.kind].lane} ${xOf(it.millis)}`).values()].map((all) => {
    const [{ kind, millis, target, place }] = all;
    const tick = svg('rect', { class: `tick ${kind}`, x: xOf(millis), y: 2 + TIMED[kind].lane * 16, width: 3, height: 12, rx: 1 });
    tick.onclick = () => select(target, place);
    return withTip(tick, () => [duration(millis), ...firstOf(all.map((it) => `${TIMED[it.kind].verb} ${nameIn(it)} ${it.detail}`), 8)]);
  });
  return fill(svg('svg', { height: 66 }), [...lanes, ...marks, end, ...ticks]);
}

function drawTimeline() {
  const chosen = onlySelected.checked ? (eventsOf.get(selection.target) ?? []) : events;
  const timed = chosen.filter((event) => event.kind in TIMED);
  fill(byId('lanes'), [drawLanes(timed)]);
  const list = table(timed, (event) => [
    html('span', 'faint', duration(event.millis)),
    html('span', `ink ${event.kind}`, TIMED[event.kind].verb),
    event.target === null ? event.name : targetLink(event.target, event.place),
    lineLink(event.target, event.place),
    event.kind === 'split' && !event.detail && event.target !== null ? reasonToSplit(event.target) : event.detail,
  ]);
  fill(byId('events'), [timed.length ? list : html('p', 'faint', 'Nothing was split or compiled.')]);
}

onlySelected.onchange = drawTimeline;
selection.watchers.push(() => onlySelected.checked && drawTimeline());
drawTimeline();
