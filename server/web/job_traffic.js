// Who sent how much to whom.
import { tablesAge } from './age.js';
import { card, choice, el, fill, note } from './dom.js';
import { bytes, naturalOrder, rankLabel } from './format.js';
import { heatmap } from './heatmap.js';
import { launchOptions } from './job_time.js';

/**
 * @typedef {object} View
 * @property {string} noun
 * @property {string[]} labels
 * @property {(link: Row, end: 'from' | 'to') => string | null} label of a link's end, if shown
 */

/** @param {Profile} profile @param {string | null} launch @returns {View} */
function byRank({ ranks, groups }, launch) {
  const span = groups.rows.rank_span;
  return {
    noun: 'rank',
    labels: ranks.filter((row) => row.launch === launch && !row.other)
      .map((row) => rankLabel(row.rank, span)),
    label: (link, end) => (link[`${end}_launch`] === launch && link[`${end}_rank`] != null
      ? rankLabel(link[`${end}_rank`], span) : null),
  };
}

/** @param {Row} link @param {string | null} launch @returns {boolean} */
function byRankShows(link, launch) {
  return link.from_launch === launch && link.from_rank != null && link.to_rank != null;
}

/** @param {Profile} profile @returns {View} */
function byNode({ nodes }) {
  return {
    noun: 'node',
    labels: nodes.map((row) => row.node).filter((node) => node != null).sort(naturalOrder),
    label: (link, end) => link[`${end}_node`],
  };
}

/** @param {Row[]} links @param {View} view @returns {Child} */
function matrix(links, { noun, labels, label }) {
  /** @type {Map<string | null, number>} */
  const places = new Map(labels.map((name, index) => [name, index]));
  const values = new Float64Array(labels.length ** 2);
  let elsewhere = 0;
  for (const link of links) {
    const [from, to] = [places.get(label(link, 'from')), places.get(label(link, 'to'))];
    if (from == null || to == null) elsewhere += link.bytes;
    else values[from * labels.length + to] += link.bytes;
  }
  return [
    labels.length > 0 && heatmap({
      id: 'traffic-map',
      caption: 'Senders down, receivers across.',
      rows: labels,
      columns: labels,
      values,
      format: bytes,
      name: (from, to) => `${noun} ${from} to ${noun} ${to}`,
    }),
    elsewhere > 0 && note(`Another ${bytes(elsewhere)} is not between two of these ${noun}s.`),
    links.some((link) => link.lower_bound || link.transport === 'cma')
      && note('These are lower bounds: not every transfer is seen. Of the messages within a node, '
        + 'only the large ones are.'),
  ];
}

/** @param {Profile} profile @returns {Child} */
export function trafficCard(profile) {
  const { links, totals, quality } = profile;
  if (!links.length) {
    return profile.state !== 'running' && quality.layers.includes('net') && totals.time.mpi_s > 0
      && card('traffic', 'Traffic', null, el('p', {}, 'No TCP traffic passed between the ranks. '
        + 'MPI used shared memory or an RDMA fabric, which bypass TCP.'));
  }
  const launches = launchOptions(profile);
  /** @type {[string, View][]} */
  const views = launches
    .filter(([, launch]) => links.some((link) => byRankShows(link, launch)))
    .map(([name, launch]) => [launches.length > 1 ? `rank: ${name}` : 'rank',
      byRank(profile, launch)]);
  views.push(['node', byNode(profile)]);
  const body = el('div');
  return card('traffic', 'Traffic',
    choice('traffic-by', 'By', views, (view) => fill(body, matrix(links, view))), body,
    tablesAge(profile));
}
