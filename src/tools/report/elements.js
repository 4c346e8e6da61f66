
// Makes the parts that all panes use. Strings only ever become text nodes.

/** @typedef {Node | string} Child */

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Unlike spread arguments, takes any number. @type {<E extends Element>(parent: E, children: Child[]) => E} */
function fill(parent, children) {
  parent.replaceChildren();
  children.forEach((child) => parent.append(child));
  return parent;
}

/** @type {(tag: string, className: string, ...children: Child[]) => HTMLElement} */
const html = (tag, className, ...children) =>
  fill(Object.assign(document.createElement(tag), { className }), children);

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: Child[]) => SVGElement} */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, `${value}`));
  return fill(element, children);
}

/** @type {(className: string, onclick: () => void, ...children: Child[]) => HTMLElement} */
const button = (className, onclick, ...children) =>
  Object.assign(html('button', className, ...children), { onclick });

/** Sets what stands between backticks as code. @type {(text: string) => Child[]} */
const prose = (text) => text.split('`').map((part, index) => (index % 2 ? html('code', '', part) : part));

/** Lets a long name wrap between its parts. @type {(name: string) => Child[]} */
const breakable = (name) => (name.length < 20 ? [name] : name.split(/(?<=[_.:/])(?=\D)/).flatMap((part) => [part, html('wbr', '')]));

/** @type {(target: number, place?: Place | null) => HTMLElement} */
const targetLink = (target, place) => button('link', () => select(target, place), nameOf(target));

/** @type {(target: number?, place: Place?) => Child} */
const lineLink = (target, place) => (place ? button('link', () => select(target, place), placeName(place)) : '');

/** Shows a long table a part at a time. @type {<T>(items: T[], cells: (item: T) => Child[]) => HTMLElement} */
function table(items, cells) {
  const rows = html('table', '');
  const more = button('link', extend, 'Show more');
  function extend() {
    for (const item of items.slice(rows.childElementCount, rows.childElementCount + 200)) {
      rows.append(html('tr', '', ...cells(item).map((cell) => html('td', '', cell))));
    }
    more.hidden = rows.childElementCount === items.length;
  }
  extend();
  return html('div', '', rows, items.length > rows.childElementCount ? html('p', '', more) : '');
}

/** @type {WeakMap<Element, () => string[]>} */
const tips = new WeakMap();

/** @type {<E extends Element>(element: E, lines: () => string[]) => E} */
const withTip = (element, lines) => (tips.set(element, lines), element);

document.addEventListener('mouseover', (event) => {
  let element = event.target instanceof Element ? event.target : null;
  while (element && !tips.has(element)) element = element.parentElement;
  const tip = byId('tip');
  tip.textContent = (element && tips.get(element)?.().join('\n')) ?? '';
  tip.hidden = !tip.textContent;
  tip.style.left = '0';
  const isLow = event.clientY + 16 + tip.offsetHeight > innerHeight;
  tip.style.top = `${Math.max(0, event.clientY + (isLow ? -8 - tip.offsetHeight : 16))}px`;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 8, innerWidth - tip.offsetWidth - 8))}px`;
});

/** Scrolls a pane, and not the page, until `element` is in it. @type {(pane: Element, element?: Element | null) => void} */
function reveal(pane, element) {
  if (!element) return;
  const [outer, inner] = [pane.getBoundingClientRect(), element.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom - 40) pane.scrollTop += inner.top - outer.top - outer.height / 3;
  if (inner.width < outer.width - 20 && (inner.left < outer.left || inner.right > outer.right)) {
    pane.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
  }
}
