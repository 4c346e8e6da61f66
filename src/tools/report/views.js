
// The tabs of the lower pane: three views of the whole run, and five of the selected target.

/** @type {Record<string, [label: string, draw: (pane: HTMLElement, target: number) => void]>} */
const VIEWS = {
  flames: ['Flame graph', drawFlames],
  graph: ['Call graph', drawGraph],
  timeline: ['Timeline', drawTimeline],
  summary: ['Summary', drawSummary],
  tree: ['Tree', drawListing('tree')],
  bytecode: ['Bytecode', drawListing('bytecode')],
  ir: ['Optimized graph', drawListing('ir')],
  asm: ['Assembly', drawListing('asm')],
};
/** They are made once, so that the keyboard's focus stays on them. */
const tabs = new Map(Object.entries(VIEWS).map(([view, [label]]) =>
  [view, Object.assign(button('', () => openView(view), label), { role: 'tab' })]));
const selectedName = html('b', '');

function drawView() {
  const [pane, { view, target }] = [byId('view'), selection];
  tabs.forEach((tab, own) => Object.assign(tab, { ariaSelected: `${own === view}`, tabIndex: own === view ? 0 : -1 }));
  selectedName.textContent = target === null ? '' : shortened(nameOf(target), 44);
  const hadFocus = pane.contains(document.activeElement);
  if (target === null && view !== 'flames' && view !== 'timeline') fill(pane, [html('p', 'faint', 'No function was loaded.')]);
  else VIEWS[view][1](pane, target ?? 0);
  if (hadFocus && !pane.contains(document.activeElement)) tabs.get(view)?.focus();
  saveSelection();
}

/** @type {(view: string) => void} */
function openView(view) {
  selection.view = view;
  fill(byId('view'), []);
  drawView();
}

function showTabs() {
  const [names, buttons] = [[...tabs.keys()], [...tabs.values()]];
  fill(byId('tabs'), buttons.toSpliced(names.indexOf('summary'), 0, selectedName)).onkeydown = (event) => {
    const step = { ArrowLeft: names.length - 1, ArrowRight: 1 }[event.key];
    if (!step) return;
    openView(names[(names.indexOf(selection.view) + step) % names.length]);
    tabs.get(selection.view)?.focus();
  };
  byId('enlarge').onclick = () => {
    byId('enlarge').ariaPressed = `${document.querySelector('main')?.classList.toggle('enlarged')}`;
    byId('enlarge').textContent = byId('enlarge').ariaPressed === 'true' ? 'Shrink' : 'Enlarge';
  };
  addEventListener('resize', () => openView(selection.view));
  selection.watchers.push(drawView);
}
