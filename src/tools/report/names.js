
// What the page calls files, functions, clones and values.

const sourceBytes = run.sources.map((source) => new TextEncoder().encode(source.text));

/** The shortest end of each file's path that no other file has. */
const fileNames = (() => {
  const paths = run.sources.map((source) => source.name.split('/'));
  /** @type {(path: string[], parts: number) => string} */
  const endOf = (path, parts) => path.slice(-parts).join('/');
  const byLastPart = Map.groupBy(distinct(paths, (path) => path.join('/')), (path) => endOf(path, 1));
  return paths.map((path) => {
    let [parts, alike] = [1, byLastPart.get(endOf(path, 1)) ?? []];
    while (parts < path.length && alike.filter((other) => endOf(other, parts) === endOf(path, parts)).length > 1) parts++;
    return endOf(path, parts);
  });
})();

/** @type {(place: Place) => string} */
const placeName = ([source, , , line]) => (run.sources.length > 1 ? `${fileNames[source]}:${line}` : `line ${line}`);

const functionsByName = Map.groupBy(functions, (original) => targets[original].name);

/** With its place, if others have its name. @type {(target: number) => string} */
function functionName(target) {
  const { name, place } = targets[originalOf(target)];
  return place && (functionsByName.get(name)?.length ?? 0) > 1 ? `${name} (${placeName(place)})` : name;
}

/** @type {(stack: Stack) => string} */
const frameName = ({ target, role, name }) => (target !== null && role === 'program' ? functionName(target) : name);

/** @type {(sketch: number) => string} */
const sketchName = (sketch) => {
  const { target, text } = sketches[sketch];
  return target === null ? text : functionName(target);
};

const splitsByClone = new Map(events.filter((it) => it.clone !== null).map((it) => [it.clone, it]));

/** What a clone is for: what it is passed, or else the call that has it. @type {(clone: number) => string} */
function purposeOf(clone) {
  const { purpose } = targets[clone];
  if (purpose.length) return purpose.map(([parameter, sketch]) => `${parameter} = ${sketchName(sketch)}`).join(', ');
  const place = splitsByClone.get(clone)?.place ?? callsTo.get(clone)?.[0].place;
  return place ? `for the call at ${placeName(place)}` : 'a clone';
}

/** A clone that has been made anew for the same purpose has a number. @type {Map<number, string>} */
const cloneLabels = new Map([...families.values()].flatMap(([, ...clones]) =>
  [...Map.groupBy(clones, purposeOf)].flatMap(([purpose, alike]) =>
    alike.map((clone, index) => /** @type {[number, string]} */ ([clone, index ? `${purpose} (${index + 1})` : purpose])))));

/** @type {(target: number) => string} */
const nameOf = (target) => (cloneLabels.has(target) ? `${functionName(target)} · ${cloneLabels.get(target)}` : functionName(target));
