// How old a running job's figures are, counted up while the page is open.
import { serverNow } from './api.js';
import { el, note } from './dom.js';
import { seconds } from './format.js';

/** @param {HTMLElement} element @returns {HTMLElement} */
function update(element) {
  const age = Math.max(0, Math.round(serverNow() - Number(element.dataset.time)));
  element.textContent = `${seconds(age)} ago`;
  return element;
}

/** @param {number} time in Unix seconds @returns {HTMLElement} "5 s ago" */
export const ago = (time) => update(el('span.age', { 'data-time': time }));

/** @param {Profile} profile @returns {Child} for what a running job reports only now and then */
export const tablesAge = ({ state, job }) => state === 'running' && job.tables_updated != null
  && note('Measured ', ago(job.tables_updated), '.');

setInterval(() => /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('.age'))
  .forEach(update), 1000);
