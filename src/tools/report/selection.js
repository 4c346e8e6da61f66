
// The target that all panes are about.

/** With those that want to know when it changes. */
const selection = { target: 0, watchers: /** @type {((place: Place?) => void)[]} */ ([]) };

/** @type {(target: number?, place?: Place | null) => void} */
function select(target, place) {
  selection.target = target ?? selection.target;
  selection.watchers.forEach((watcher) => watcher(place ?? targets[selection.target].place));
}
