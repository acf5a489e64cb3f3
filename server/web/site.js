// For staff: what cost the site most in a window of time.
import { get, pageQuery, url } from './api.js';
import { card, el, fill, note } from './dom.js';
import { bytes, date, nanoseconds, plain, plural, ratio, seconds } from './format.js';
import { field, JOB_COLUMNS, queryForm } from './job_list.js';
import { number, table, text } from './table.js';

const DAY_S = 86400;
const { job, name, user, nodes, finding, lost } = JOB_COLUMNS;

const COUNTED = 'Only profiled jobs are counted, and no bytes of mapped files, io_uring or AIO.';

const FILE_LOAD = [
  number('Read', 'read_bytes', bytes),
  number('Written', 'write_bytes', bytes),
  number('File calls', 'calls'),
  number('Time in them', 'time_ns', nanoseconds),
  number('Mean latency', 'latency_ns', nanoseconds),
];

/** @type {Format} */
const times = (factor) => `${plain(factor)}×`;

/** @param {string} title @param {'mount' | 'node'} key @returns {Column} */
function linkColumn(title, key) {
  const { from, to } = pageQuery();
  return text(title, key, (row) =>
    el('a', { href: url('site', { from, to, [key]: row[key] }) }, row[key]));
}

/** @param {string} id @param {Row[]} rows @param {Column[]} columns @returns {Child} */
const listing = (id, rows, columns) =>
  (rows.length ? table(`${id}-table`, rows, columns) : el('p.muted', {}, 'None in this window.'));

/** @param {'mount' | 'node'} key @param {Row} period @returns {Promise<Child>} */
async function loadCard(key, period) {
  const load = await get('site/load', { ...period, [key]: pageQuery()[key] });
  const [now, before] = [load.window.latency_ns, load.week_before.latency_ns];
  const factor = ratio(now, before);
  return card(`${key}-load`, `Who loaded ${load[key]}`, null,
    el('p', {}, `${plural(load.window.job_count, 'job')}. `,
      now != null && `A file call took ${nanoseconds(now)} on average`,
      now != null && (factor == null ? '; there is nothing from the week before to compare.'
        : `, ${times(factor)} the ${nanoseconds(before)} of the week before.`)),
    listing(`${key}-load`, load.jobs, [job, user, name, number('CPU', 'cpu_s', seconds),
      number('TCP', 'tcp_bytes', bytes), ...FILE_LOAD]),
    note(COUNTED));
}

/** @param {Row} period @returns {Promise<Child>} */
async function lossesCard(period) {
  const { jobs } = await get('jobs', { ...period, all: 1, sort: 'lost' });
  return card('losses', 'Jobs that lose most', null,
    listing('losses', jobs.filter((/** @type {Row} */ row) => row.seconds_lost > 0),
      [job, user, name, nodes, finding, lost,
        number('Node time lost in all', 'node_seconds_lost', seconds)]));
}

/** @param {Row} period @returns {Promise<Child>} */
async function mountsCard(period) {
  const { mounts } = await get('site/mounts', period);
  return card('site-mounts', 'File systems', null, listing('site-mounts', mounts, [
    linkColumn('Mount', 'mount'), number('Jobs', 'job_count'), ...FILE_LOAD,
    number('Against the week before',
      (row) => ratio(row.latency_ns, row.week_before_latency_ns), times)]), note(COUNTED));
}

/** @param {Row} period @returns {Promise<Child>} */
async function nodesCard(period) {
  const answer = await get('site/nodes', period);
  return card('site-nodes', 'Nodes that straggle or retransmit', null,
    listing('site-nodes', answer.nodes, [linkColumn('Node', 'node'), number('Jobs', 'job_count'),
      number('Straggled in', 'straggled_jobs'), number('Lost', 'seconds_lost', seconds),
      number('Retransmitted in', 'retransmitting_jobs'), number('Retransmits', 'retransmits'),
      number('TCP', 'tcp_bytes', bytes)]));
}

/** @param {string | undefined} local as a datetime-local field gives it @returns {number} */
const unixSeconds = (local) => Math.floor(Date.parse(local || '') / 1000);

/** @param {HTMLElement} main */
export async function showSite(main) {
  const query = pageQuery();
  const until = unixSeconds(query.to) || Math.ceil(Date.now() / 60000) * 60;
  const period = { since: unixSeconds(query.from) || until - 7 * DAY_S, until };
  /** @param {number} time */
  const when = (time) => ({ type: 'datetime-local', value: date(time).replace(' ', 'T') });
  /** @param {Error} error */
  const failure = (error) => el('p.card.banner.warning', { role: 'alert' }, error.message);

  document.title = 'Site · dcprof';
  const cards = await Promise.all([
    ...(query.mount ? [loadCard('mount', period)] : []),
    ...(query.node ? [loadCard('node', period)] : []),
    lossesCard(period), mountsCard(period), nodesCard(period),
  ].map((made) => made.catch(failure)));
  fill(main, el('h1', {}, 'Site'), el('div.card', {},
    queryForm(field('From', 'from', when(period.since)), field('To', 'to', when(until)),
      field('Mount', 'mount', { size: 12 }), field('Node', 'node', { size: 8 }))), cards);
}
