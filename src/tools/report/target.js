
// The selected target: its sites, and its listings.

/** @type {[Stage | 'sites', string][]} */
const TABS = [['sites', 'Sites'], ['tree', 'Tree'], ['bytecode', 'Bytecode'], ['ir', 'Graph'], ['asm', 'Assembly']];
let openTab = TABS[0][0];

/** @type {(title: string, sites: Call[], other: (call: Call) => number) => Child[]} */
const siteTable = (title, sites, other) => sites.length === 0 ? [] : [
  html('h3', '', title),
  table(sites, (call) => [targetLink(other(call)), lineLink(call.caller, call.place), decisionsOn(call).join('\n')]),
];

/** @type {(calls: Inlining[]) => Child[]} */
const indirectTable = (calls) => calls.length === 0 ? [] : [
  html('h3', '', 'Indirect calls'),
  table(calls, (call) => [lineLink(call.caller, call.place), inliningOf(call).join(' ')]),
];

/** @type {(target: number) => Child[]} */
function summaryOf(target) {
  const { size, calls, heat, failedSpeculations } = targets[target];
  const profile = `${counted(calls, 'call')} and ${counted(heat - calls, 'loop turn')} outside machine code`;
  return [
    html('p', '', html('b', '', stateOf(target)), ` · ${counted(size, 'node')} · ${profile}`),
    isSuperseded(target) ? html('p', 'faint', `Its sites have all gone to other targets: ${reasonToSplit(originalOf(target))}.`) : '',
    ...failedSpeculations.map((bet) => html('p', 'faint', `The compiler no longer assumes that ${bet}.`)),
    ...siteTable('Called from', callsTo.get(target) ?? [], (call) => call.caller),
    ...siteTable('Calls', callsFrom.get(target) ?? [], (call) => call.callee),
    ...indirectTable(indirectCallsFrom.get(target) ?? []),
  ];
}

function showTarget() {
  const target = targets[selection.target];
  byId('target-name').textContent = target.name;
  fill(byId('tabs'), TABS.map(([tab, label]) => button(tab === openTab ? 'selected' : '', () => {
    openTab = tab;
    showTarget();
  }, label)));
  const absent = stateOf(selection.target) === 'inlined' ? 'Its code is part of its callers’.' : 'It was not compiled.';
  if (openTab === 'sites') fill(byId('target'), summaryOf(selection.target));
  else fill(byId('target'), [target[openTab] ? html('pre', '', target[openTab]) : html('p', 'faint', absent)]);
  byId('target').scrollTo(0, 0);
}

selection.watchers.push(showTarget);
