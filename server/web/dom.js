// Builds elements. Strings only ever become text nodes, so no name from a job can be markup.

/**
 * @param {string} tag with any classes, as in 'p.note'
 * @param {Record<string, any>} [attributes] functions are listeners; `style` is an object
 * @param {...Child} children
 * @returns {any}
 */
export function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split('.');
  const element = document.createElement(name);
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(key, value);
    else if (key === 'style') Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(key, value);
  }
  fill(element, children);
  return element;
}

/**
 * @param {Element} element
 * @param {...Child} children its new content
 */
export function fill(element, ...children) {
  const flat = /** @type {any[]} */ (children).flat(Infinity);
  element.replaceChildren(...flat.filter((child) => child != null && child !== false));
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Child} controls
 * @param {...Child} content
 * @returns {HTMLElement}
 */
export function card(id, title, controls, ...content) {
  return el('section.card', { id },
    el('header.row', {}, el('h2', {}, title), el('div.row', {}, controls)), content);
}

/** @param {...Child} text @returns {HTMLElement} */
export const note = (...text) => el('p.note', {}, text);

/** The reader's choices by control, which outlast the redrawing of a running job. */
export const remembered = new Map();

/**
 * A menu that calls `show` at once, and at each change. With one option there is no menu.
 * @template T
 * @param {string} id
 * @param {string} label
 * @param {[string, T][]} options
 * @param {(value: T) => void} show
 * @returns {Child}
 */
export function choice(id, label, options, show) {
  const menu = el('select', { id }, options.map(([name]) => el('option', {}, name)));
  menu.selectedIndex = Math.max(0, options.findIndex(([name]) => name === remembered.get(id)));
  menu.addEventListener('change', () => {
    remembered.set(id, options[menu.selectedIndex][0]);
    show(options[menu.selectedIndex][1]);
  });
  show(options[menu.selectedIndex][1]);
  return options.length > 1 && el('label', {}, label, menu);
}

/** @param {string} name of a custom property in style.css @returns {string} */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {Element | null} old had the focus before a redraw; its successor gets it */
export function refocus(old) {
  const successor = old && document.getElementById(old.id);
  if (successor) successor.focus({ preventScroll: true });
}
