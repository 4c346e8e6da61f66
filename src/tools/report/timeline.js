
// When code was made and lost.

/** @type {Record<string, {lane: number, verb: string}>} */
const TIMED = {
  split: { lane: 0, verb: 'cloned' },
  compile: { lane: 1, verb: 'compiled' },
  deoptimize: { lane: 2, verb: 'deoptimized' },
  invalidate: { lane: 2, verb: 'discarded' },
  replace: { lane: 2, verb: 'replaced' },
  fail: { lane: 2, verb: 'not compiled' },
};
const LANES = ['clones', 'code made', 'code lost'];
const timedEvents = events.filter((event) => event.kind in TIMED);
const timeline = { list: html('div', ''), toolbar: html('div', 'toolbar') };

/** @type {(type: string, label: string) => HTMLInputElement} */
const timelineInput = (type, label) =>
  Object.assign(document.createElement('input'), { type, ariaLabel: label, oninput: listEvents });
const kindChoices = new Map(distinct(timedEvents.map((it) => it.kind)).map((kind) =>
  [kind, Object.assign(timelineInput('checkbox', TIMED[kind].verb), { checked: true })]));
const onlySelected = timelineInput('checkbox', 'Only the selected function');
const eventFilter = Object.assign(timelineInput('search', 'Filter the events'), { placeholder: 'Filter' });

/** @type {(event: Happening) => string} */
const nameIn = ({ clone, target, name }) => (target === null ? name : nameOf(clone ?? target));

/** @type {(event: Happening) => string} */
const detailOf = ({ kind, detail, target }) => (kind === 'split' && !detail && target !== null ? reasonToSplit(target) : detail);

/** The scale is logarithmic, since most happens at the start. @type {(timed: Happening[]) => SVGElement} */
function drawLanes(timed) {
  const [left, width] = [72, Math.max(200, byId('view').clientWidth - 36)];
  const first = Math.max(0.001, timedEvents[0]?.millis ?? 0.1) / 1.2;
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
    return withTip(tick, () => [duration(millis), ...firstOf(all.map((it) => `${TIMED[it.kind].verb} ${nameIn(it)}: ${detailOf(it)}`), 8)]);
  });
  return fill(svg('svg', { class: 'lanes', width, height: 66 }), [...lanes, ...marks, end, ...ticks]);
}

/** @type {(some: Happening[]) => HTMLElement} */
const eventTable = (some) => table(some, (event) => [
  html('span', 'faint', duration(event.millis)),
  html('span', `ink ${event.kind}`, TIMED[event.kind].verb),
  event.target === null ? event.name : targetLink(event.clone ?? event.target, event.place),
  lineLink(event.kind === 'split' ? null : event.target, event.place),
  html('span', '', ...prose(detailOf(event)), event.count > 1 ? `, and ${counted(event.count - 1, 'more time')} here` : ''),
]);

function listEvents() {
  const [family, wanted] = [selection.target === null ? [] : familyOf(selection.target), eventFilter.value.toLowerCase()];
  /** @type {(event: Happening) => string} */
  const textOf = (event) => `${nameIn(event)} ${event.place ? placeName(event.place) : ''} ${event.detail}`.toLowerCase();
  const chosen = timedEvents.filter((event) => kindChoices.get(event.kind)?.checked
    && (!onlySelected.checked || family.includes(event.target ?? -1))
    && (!wanted || textOf(event).includes(wanted)));
  const none = timedEvents.length ? 'No event fits.' : 'Nothing was cloned or compiled.';
  fill(timeline.list, [drawLanes(chosen), chosen.length ? eventTable(chosen) : html('p', 'faint', none)]);
}

/** @type {(kind: string) => void} */
function showOnlyEvents(kind) {
  kindChoices.forEach((choice, own) => (choice.checked = own === kind));
  [onlySelected.checked, eventFilter.value] = [false, ''];
  openView('timeline');
}

/** The list stays as it is while its rows are chosen one after another. @type {(pane: HTMLElement) => void} */
function drawTimeline(pane) {
  if (pane.contains(timeline.list)) return void (onlySelected.checked && listEvents());
  const counts = Map.groupBy(timedEvents, (it) => it.kind);
  const kinds = [...kindChoices].map(([kind, choice]) =>
    html('label', '', choice, html('span', `ink ${kind}`, `${TIMED[kind].verb} (${countOf(counts.get(kind) ?? []).toLocaleString('en')})`)));
  fill(timeline.toolbar, [...kinds, html('label', 'faint', onlySelected, 'only the selected function'), eventFilter]);
  fill(pane, [timeline.toolbar, timeline.list]);
  listEvents();
}
