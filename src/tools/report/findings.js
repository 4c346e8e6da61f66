
// The cards for the likely causes.

const MAX_FINDINGS = 15;
const MAX_ITEMS = 6;
const MAX_SPOTS = 6;

/** @type {<T>(className: string, all: T[], most: number, show: (item: T) => Child) => Child} */
const someOf = (className, all, most, show) => all.length === 0 ? '' :
  html('div', className, ...all.slice(0, most).map(show), all.length > most ? html('span', 'faint', `and ${all.length - most} more`) : '');

/** @type {(finding: Finding) => HTMLElement} */
function card({ kind, title, items = [], why, advice, spots, share }) {
  /** @type {(sketch: number) => Child} */
  const showItem = (sketch) => {
    const { target, text } = sketches[sketch];
    return target === null ? html('code', '', text) : targetLink(target);
  };
  return html('article', `card ${kind}`,
    button('', () => spots[0] && select(spots[0].target, spots[0].place), ...prose(title)),
    someOf('items', items, MAX_ITEMS, showItem),
    html('div', 'faint', ...prose(why), share ? ` ${spots.length > 1 ? 'These lines have' : 'The line has'} ${percent(share)} of the time.` : ''),
    advice ? html('div', '', ...prose(advice)) : '',
    someOf('places', spots, MAX_SPOTS, ({ target, place }) => lineLink(target, place)));
}

/** @type {(found: Finding[]) => void} */
function showFindings(found) {
  const nothing = run.outcome?.isSuccess === false
    ? 'The run ended early; see above. Until then, nothing was slow for a reason that shows here.'
    : isSampled ? 'Nothing stands out: the time goes to machine code, and its hot operations have one case each.' : 'The run was too short for anything to be slow.';
  const notes = [
    found.length === 0 ? nothing : '',
    found.length > MAX_FINDINGS ? `And ${found.length - MAX_FINDINGS} lesser ones.` : '',
    run.dropped ? `The run was too long to record all of it: ${counted(run.dropped, 'event')} are missing.` : '',
  ];
  fill(byId('findings'), [...found.slice(0, MAX_FINDINGS).map(card), ...notes.filter(Boolean).map((note) => html('p', 'faint', note))]);
}
