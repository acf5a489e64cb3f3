// How large and how slow the job's calls and connections were.
import { axis, chart, tooltip } from './charts.js';
import { card, choice, colour, el, fill } from './dom.js';
import { count, nanoseconds } from './format.js';

const SIZE_LABELS = ['≤ 100 B', '≤ 1 KiB', '≤ 10 KiB', '≤ 100 KiB', '≤ 1 MiB', '≤ 4 MiB',
  '≤ 10 MiB', '≤ 100 MiB', '≤ 1 GiB', '> 1 GiB'];

/** @typedef {[name: string, colour: string, bins: number[]]} Distribution */

/** @param {Row[]} rows @param {string} field @returns {number[]} the rows' bins, summed */
function bins(rows, field) {
  /** @type {number[][]} */
  const all = rows.map((row) => (row[field] ? row[field].bins : []));
  return Array.from({ length: Math.max(0, ...all.map((each) => each.length)) },
    (_, bin) => all.reduce((total, each) => total + (each[bin] || 0), 0));
}

/** @param {string} title @param {string[]} labels @param {Distribution[]} distributions */
function bars(title, labels, distributions) {
  const used = labels.map((_, bin) => distributions.some(([, , counts]) => counts[bin] > 0));
  const [from, to] = [Math.max(0, used.indexOf(true) - 1), used.lastIndexOf(true) + 2];
  return chart(`Histogram of ${title}`, 'bar', {
    labels: labels.slice(from, to),
    datasets: distributions.map(([label, tone, counts]) =>
      ({ label, data: counts.slice(from, to), backgroundColor: colour(tone), format: count })),
  }, {
    plugins: { tooltip, legend: { display: distributions.length > 1 } },
    scales: { x: axis(title), y: axis('count', (n) => (Number.isInteger(n) ? count(n) : '')) },
  });
}

/** @param {Distribution[]} distributions @returns {boolean} */
const hasValues = (distributions) => distributions.some(([, , counts]) => counts.length);

/** @param {Profile} profile @param {string} suffix @returns {Distribution[]} */
const readsAndWrites = ({ mounts }, suffix) =>
  [['reads', 'sky', bins(mounts, `read_${suffix}`)],
    ['writes', 'green', bins(mounts, `write_${suffix}`)]];

/** @param {Profile} profile @returns {Child} */
export function sizesCard(profile) {
  const sizes = readsAndWrites(profile, 'sizes');
  return hasValues(sizes)
    && card('sizes', 'Size of reads and writes', null, bars('size', SIZE_LABELS, sizes));
}

/** @param {Profile} profile @returns {Child} */
export function latencyCard(profile) {
  /** @type {(name: string, field: string) => [string, Distribution[]]} */
  const ofTotals = (name, field) => [name, [[name, 'blue', bins([profile.totals], field)]]];
  /** @type {[string, Distribution[]][]} */
  const all = [
    ['file reads and writes', readsAndWrites(profile, 'latency_ns')],
    ofTotals('system calls', 'syscall_latency_ns'),
    ofTotals('gaps between system calls', 'syscall_gap_ns'),
    ofTotals('TCP handshakes', 'connect_latency_ns'),
    ofTotals('TCP connections', 'lifetime_ns'),
  ];
  const options = all.filter(([, distributions]) => hasValues(distributions));
  const labels = Array.from({ length: 48 }, (_, bin) => `< ${nanoseconds(2 ** bin)}`);
  const body = el('div');
  return options.length > 0 && card('latency',
    options.length > 1 ? 'Durations' : `Duration of ${options[0][0]}`,
    choice('latency-of', 'Of', options, (shown) => fill(body, bars('duration', labels, shown))),
    body);
}
