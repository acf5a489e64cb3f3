// A sortable table that tells an exact figure from a lower bound, and both from no figure.
import { el, fill, remembered } from './dom.js';
import { count, naturalOrder } from './format.js';

const FIRST_ROWS = 12;

/** @param {string | Column['value']} source a field such as 'time.mpi_s', or a function */
function reader(source) {
  if (typeof source === 'function') return source;
  const path = source.split('.');
  return (/** @type {Row} */ row) => path.reduce((value, key) => value && value[key], row);
}

/**
 * @param {string} title
 * @param {string | Column['value']} source
 * @param {Column['view']} [view]
 * @returns {Column}
 */
export const text = (title, source, view) => ({ title, value: reader(source), view });

/**
 * @param {string} title
 * @param {string | Column['value']} source
 * @param {Format} [format]
 * @returns {Column}
 */
export const number = (title, source, format = count) => ({ title, value: reader(source), format });

/** @param {Column} column @param {Row} row @param {boolean} first @returns {HTMLElement} */
function cell(column, row, first) {
  const value = column.value(row);
  const tag = column.format ? 'td.number' : 'td';
  if (first && row.other) return el('td.muted', {}, 'all others');
  if (value == null) return el(`${tag}.muted`, { title: 'not measured' }, row.other ? '' : '–');
  const bound = first && row.lower_bound
    && el('span.badge.warning', { title: 'The true figures may be higher.' }, 'at least');
  const shown = column.view ? column.view(row) : (column.format || String)(value);
  return el(tag, {}, shown, bound && [' ', bound]);
}

/** @param {Row[]} rows @param {Column} column @param {number} direction @returns {Row[]} */
function sorted(rows, column, direction) {
  /** @param {Row} row */
  const tier = (row) => (row.other ? 2 : Number(column.value(row) == null));
  return [...rows].sort((a, b) => {
    if (tier(a) || tier(b)) return tier(a) - tier(b);
    const [x, y] = [column.value(a), column.value(b)];
    return direction * (column.format ? x - y : naturalOrder(x, y));
  });
}

/**
 * Columns that nothing measured are left out.
 * @param {string} id
 * @param {Row[]} rows
 * @param {Column[]} allColumns
 * @param {number} [firstRows] how many show before "Show all"
 * @returns {Child}
 */
export function table(id, rows, allColumns, firstRows = FIRST_ROWS) {
  const columns = allColumns.filter((column) => rows.some((row) => column.value(row) != null));
  const state = remembered.get(id) || { by: null, direction: 1, all: false };
  const body = el('tbody');
  const more = el('button.more', { id: `${id}-more`, click: () => update({ all: !state.all }) });
  const heads = columns.map((column, index) => el(column.format ? 'th.number' : 'th',
    { scope: 'col' },
    el('button', { id: `${id}-${index}`, click: () => sortBy(column) }, column.title)));

  /** @param {Column} column */
  function sortBy(column) {
    const first = column.format ? -1 : 1;
    update({ by: column.title, direction: state.by === column.title ? -state.direction : first });
  }

  /** @param {object} change */
  function update(change) {
    remembered.set(id, Object.assign(state, change));
    const by = columns.findIndex((column) => column.title === state.by);
    const ordered = by < 0 ? rows : sorted(rows, columns[by], state.direction);
    heads.forEach((head) => head.removeAttribute('aria-sort'));
    if (by >= 0) heads[by].ariaSort = state.direction > 0 ? 'ascending' : 'descending';
    fill(body, ordered.slice(0, state.all ? undefined : firstRows).map((row) =>
      el('tr', {}, columns.map((column, index) => cell(column, row, index === 0)))));
    more.hidden = rows.length <= firstRows;
    more.textContent = state.all ? 'Show fewer' : `Show all ${count(rows.length)}`;
  }

  update({});
  return [el('div.scroll', {}, el('table', {}, el('thead', {}, el('tr', {}, heads)), body)), more];
}
