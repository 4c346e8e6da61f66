
// The target, the line and the view that the panes are about. The address keeps them for a reload.

const selection = {
  target: /** @type {number?} */ (null),
  place: /** @type {Place?} */ (null),
  view: '',
  /** Those that want to know when the target or the line changes. */
  watchers: /** @type {(() => void)[]} */ ([]),
};

const placedOperations = targets.flatMap((it, target) => it.operations.flatMap(({ place }) => (place ? [{ target, place }] : [])));
const targetsByLine = Map.groupBy(placedOperations, (it) => lineKey(it.place));

/** Without a target, it takes one that has code on the line. @type {(target: number?, place?: Place | null) => void} */
function select(target, place) {
  selection.target = target ?? targetsByLine.get(lineKey(place ?? null))?.[0].target ?? selection.target;
  selection.place = place ?? (target === null ? null : targets[target].place) ?? selection.place;
  selection.watchers.forEach((watcher) => watcher());
}

function saveSelection() {
  const { target, place, view } = selection;
  const fields = new URLSearchParams({ view });
  if (target !== null) fields.set('function', `${target} ${targets[target].name}`);
  if (place) fields.set('line', `${place[0]} ${place[3]}`);
  // A browser may refuse this in a frame, or when it is asked too often.
  try { history.replaceState(null, '', `#${fields}`); } catch { /* The page works without it. */ }
}

/** What the address names, as far as this run has it: it may be that of an earlier page. @type {() => {target: number?, place: Place?, view: string?}} */
function savedSelection() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const target = parseInt(fields.get('function') ?? '');
  const isKnown = fields.get('function') === `${target} ${targets[target]?.name}`;
  const [source, line] = (fields.get('line') ?? '').split(' ').map(Number);
  const place = /** @type {Place?} */ (isKnown && run.sources[source] && line > 0 ? [source, 0, 0, line] : null);
  return { target: isKnown ? target : null, place, view: fields.get('view') };
}
