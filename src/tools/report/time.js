
// Where the samples fell.

const MAX_HOT_LINES = 30;

const interpretedShare = shareOf(run.times.filter((it) => !it.isCompiled));

/** The samples of each line in each target, most first. */
const hotLines = [...Map.groupBy(run.times, (it) => `${it.target ?? it.name} ${it.place?.[0]} ${it.place?.[3]}`).values()]
  .map((times) => ({ ...times[0], times, share: shareOf(times) }))
  .sort((a, b) => b.share - a.share);

function showTime() {
  const rows = hotLines.slice(0, MAX_HOT_LINES).filter((it, index) => it.share >= 0.01 || index < 3).map((line) => {
    const { target, place, times, share } = line;
    const name = target === null ? line.name : targets[target].name;
    const interpreted = millisOf(times.filter((it) => !it.isCompiled)) / millisOf(times);
    const notes = [place ? `line ${place[3]}` : '', interpreted > 0.5 ? 'interpreted' : ''];
    const row = button('', () => select(target, place),
      html('b', '', percent(share)), html('span', '', name), html('span', 'faint', notes.filter(Boolean).join(', ')));
    row.style.setProperty('--share', `${share * 100}%`);
    return withTip(row, () => [
      `${name}: ${duration(millisOf(times))}, ${percent(interpreted)} of it interpreted`,
      'Samples are taken at loop turns and calls, so this includes the functions that have neither, builtins and collections around here.',
    ]);
  });
  fill(byId('time'), isSampled ? rows : [html('p', 'faint', 'The run was too short to tell.')]);
}
