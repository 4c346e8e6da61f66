
// The selected target: its calls, and its listings.

/** @type {(title: string, sites: Call[], other: (call: Call) => number) => Child[]} */
const siteTable = (title, sites, other) => sites.length === 0 ? [] : [
  html('h3', '', title),
  table(sites, (call) => [targetLink(other(call)), lineLink(call.caller, call.place), html('span', '', ...prose(decisionsOn(call).join(' ')))]),
];

/** @type {(pane: HTMLElement, target: number) => void} */
function drawSummary(pane, target) {
  const { size, calls, heat, obstacle, cloneOf } = targets[target];
  const facts = [
    ...(isSampled ? [`${percent(shareOf(samplesOfTarget.get(target)))} of the time on its own lines`] : []),
    ...(isSampled && cloneOf === null ? [`${percent(totalShareOf(target))} with its clones and what they call`] : []),
    counted(size, 'node'),
    `${counted(calls, 'call')} and ${counted(heat - calls, 'loop turn')} outside machine code`,
  ];
  const losses = (eventsOf.get(target) ?? []).filter((it) => it.kind === 'deoptimize' || it.kind === 'invalidate');
  fill(pane, [
    html('p', '', html('b', '', stateOf(target)), ` · ${facts.join(' · ')}`),
    obstacle ? html('p', '', `The compiler has refused it or one of its loops, since ${obstacle}.`) : '',
    isSuperseded(target) ? html('p', 'faint', ...prose(`Its calls have all gone to clones: ${reasonToSplit(originalOf(target))}.`)) : '',
    ...siteTable('Called from', callsTo.get(target) ?? [], (call) => call.caller),
    ...siteTable('Calls', callsFrom.get(target) ?? [], (call) => call.callee),
    ...(losses.length ? [html('h3', '', 'Lost code'), eventTable(losses)] : []),
  ]);
}

/** @type {(stage: Stage) => (pane: HTMLElement, target: number) => void} */
const drawListing = (stage) => (pane, target) => {
  const [text, hosts] = [targets[target][stage], inlinings.filter((it) => it.isInlined && it.callee === target)];
  if (text) {
    const parts = stage === 'asm' ? text.split(/^(;.*\n)/m) : [text];
    return void fill(pane, [fill(html('pre', ''), parts.map((part, index) => (index % 2 ? html('span', 'comment', part) : part)))]);
  }
  const links = distinct(hosts.map((it) => it.compiled)).map((host) => html('p', '', targetLink(host)));
  fill(pane, [html('p', 'faint', links.length ? 'Its code is part of that of:' : 'It was not compiled.'), ...links]);
};
