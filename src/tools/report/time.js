
// Where the samples fell.

const MAX_HOT_LINES = 50;

function showActivities() {
  const parts = Object.entries(ACTIVITIES).map(([activity, words]) => ({ activity, words, share: shareOf(byActivity.get(activity)) }))
    .filter((it) => it.share > 0);
  const bar = parts.map(({ activity, share }) => {
    const part = html('span', activity);
    part.style.flex = `${share} 0 0`;
    return part;
  });
  const labels = parts.map(({ activity, words: [label, meaning], share }) =>
    withTip(html('span', `dot ${activity}`, html('b', '', percent(share)), ` ${label}`), () => [`${label}: ${duration(share * sampledMillis)}`, meaning]));
  fill(byId('activities'), [html('div', 'bar', ...bar), ...labels]).hidden = !isSampled;
}

/** A builtin's or a host function's name, or else the activity. @type {(sample: Sample) => string} */
const workOf = ({ leaf, activity }) => (leaf.role === 'program' ? activity : leaf.name);

/** @type {(share: number, name: string, where: string, some: Sample[]) => HTMLElement} */
function timeRow(share, name, where, some) {
  const [works, { own }] = [ranked(some, workOf), ranked(some, (it) => `${it.own?.target} ${lineKey(it.own?.place ?? null)}`)[0].samples[0]];
  const [{ key: work, samples: [first] }] = works;
  const row = button('', () => select(own?.target ?? null, own?.place),
    html('b', '', percent(share)),
    html('span', 'name', ...breakable(name), ' ', html('small', '', ...breakable(where)),
      html('span', `note ink ${first.activity}`, isOverhead(first) ? '' : work)));
  row.style.setProperty('--share', `${share * 100}%`);
  const clones = ranked(some, (it) => it.own?.target ?? null).flatMap(({ key, share }) =>
    (key !== null && cloneLabels.has(key) ? [`${percent(share)} in the clone ${cloneLabels.get(key)}`] : []));
  return withTip(row, () => [
    `${name} ${where}: ${duration(share * sampledMillis)}, ${counted(sum(some, (it) => it.ticks), 'sample')}`,
    ...(isOverhead(first) ? [ACTIVITIES[first.activity][1]] : [...firstOf(works.map((it) => `${percent(it.share)} ${it.key}`), 6), ...firstOf(clones, 8)]),
  ]);
}

function showTime() {
  const lines = hotLines.slice(0, MAX_HOT_LINES).map(({ samples, share }) => {
    const own = /** @type {Stack} */ (ranked(samples, (it) => it.own && functionOf(it.own))[0].samples[0].own);
    return { share, samples, name: own.name, where: own.place ? placeName(own.place) : '' };
  });
  const others = ranked(samples.filter((it) => !it.own || isOverhead(it)), (it) => (isOverhead(it) ? `(the ${it.activity})` : it.leaf.name))
    .map(({ key, samples, share }) => ({ share, samples, name: key, where: '' }));
  const rows = [...lines, ...others].sort((a, b) => b.share - a.share).filter((it, index) => it.share >= 0.005 || index < 3);
  fill(byId('time'), isSampled
    ? rows.map((it) => timeRow(it.share, it.name, it.where, it.samples))
    : [html('p', 'faint', 'The run was too short to tell.')]);
}
