// What each node of a running job is doing now, from the pulses that the server pushes.
import { ago } from './age.js';
import { card, el, fill, note, refocus } from './dom.js';
import {
  bytes, count, missedCalls, naturalOrder, percent, plain, rate, ratio, sum, uncounted,
} from './format.js';
import { SHARES } from './job_time.js';
import { number, table, text } from './table.js';

const REDRAW_MS = 250;

/**
 * A column of rates between a row's two pulses; from the start, if it has only one.
 * @param {string} title
 * @param {(totals: Row) => number | null} amount
 * @param {Format} format
 * @returns {Column}
 */
function rateOf(title, amount, format) {
  return number(title, ({ now, before }) => {
    const total = amount(now.totals || {});
    const earlier = before ? amount(before.totals || {}) : 0;
    return total == null ? null
      : ratio(Math.max(0, total - (earlier || 0)), now.time - (before ? before.time : now.start));
  }, format);
}

/** @param {Row} row @returns {string | null} the main parts of the time between its two pulses */
function timeSplit({ now, before }) {
  /** @type {(pulse: Row | undefined, field: string) => number} */
  const of = (pulse, field) => (((pulse || {}).totals || {}).time || {})[field] || 0;
  const parts = SHARES.map(([field, name]) =>
    ({ name, amount: Math.max(0, of(now, field) - of(before, field)) }));
  const total = sum(...parts.map((part) => part.amount));
  return total ? parts.filter((part) => part.amount >= 0.05 * total)
    .map((part) => `${part.name} ${percent(part.amount / total)}`).join(', ') : null;
}

const COLUMNS = [
  text('Node', 'now.node'),
  text('Step', 'now.step'),
  rateOf('Cores busy', (totals) => sum(totals.cpu_user_s, totals.cpu_system_s), plain),
  text('Time', timeSplit),
  rateOf('TCP sent', (totals) => totals.tcp_tx_bytes, rate),
  rateOf('TCP received', (totals) => totals.tcp_rx_bytes, rate),
  rateOf('Files read', (totals) => totals.file_read_bytes, rate),
  rateOf('Files written', (totals) => totals.file_write_bytes, rate),
  rateOf('Calls a second', (totals) => totals.syscalls, count),
  number('Free on the node', 'now.node_wide.free_bytes', bytes),
  text('Measured', 'now.time', ({ now }) => ago(now.time)),
];

/** @returns {{view: HTMLElement, add: (pulse: Row) => void, say: (status: string) => void}} */
export function liveCard() {
  /** @type {Map<string, Row>} */
  const nodes = new Map();
  const status = el('span.note', { role: 'status' });
  const body = el('div', {}, note('Waiting for the first figures.'));
  let timer = 0;

  function draw() {
    const focused = body.querySelector(':focus');
    const rows = [...nodes.keys()].sort(naturalOrder).map((key) => nodes.get(key) || {});
    const missing = rows.map(({ now }) => uncounted(now)).find(Boolean);
    timer = 0;
    fill(body, rows.length ? table('live-table', rows, COLUMNS) : note('No step is running.'),
      rows.some(({ now }) => missedCalls(now))
        && note('Calls were traced only part of the time: file and call rates are lower bounds.'),
      missing && note(`File rates do not count ${missing}.`));
    refocus(focused);
  }

  /** @param {Row} pulse */
  function add(pulse) {
    const key = `${pulse.step} ${pulse.node} ${pulse.run}`;
    const known = nodes.get(key);
    if (['final', 'lost'].includes(pulse.kind)) nodes.delete(key);
    else nodes.set(key, { now: pulse, before: known && known.now });
    timer = timer || setTimeout(draw, REDRAW_MS);
  }

  return { view: card('live', 'Now', status, body), add, say: (words) => fill(status, words) };
}
