// Where the time went: for the job, and rank by rank.
import { tablesAge } from './age.js';
import { axis, chart, tooltip } from './charts.js';
import { card, choice, colour, el, fill, note } from './dom.js';
import { percent, plural, rankLabel, seconds, sum } from './format.js';

/** Field, name and colour. */
export const SHARES = [
  ['compute_s', 'compute', 'blue'],
  ['mpi_s', 'MPI', 'orange'],
  ['gpu_wait_s', 'GPU wait', 'yellow'],
  ['file_io_s', 'file I/O', 'green'],
  ['network_s', 'network', 'sky'],
  ['kernel_s', 'kernel', 'pink'],
  ['cpu_wait_s', 'waiting for a CPU', 'red'],
  ['sleep_s', 'sleep', 'grey'],
];

/**
 * The launches that have ranks, the largest first, for a menu.
 * @param {Profile} profile
 * @returns {[string, string | null][]}
 */
export function launchOptions({ launches }) {
  /** @param {Row} launch */
  const weight = (launch) => (launch.size || 1) * (launch.end - launch.start);
  return launches.filter((launch) => !launch.other).sort((a, b) => weight(b) - weight(a))
    .map(({ launch, program, size }) => [
      `${program || 'program'}${size ? `, ${plural(size, 'rank')}` : ''} (${launch})`, launch]);
}

/** @param {Profile} profile @param {string | null} launch @param {string[][]} shares */
function rankChart(profile, launch, shares) {
  const span = profile.groups.rows.rank_span;
  const ranks = profile.ranks.filter((rank) => rank.launch === launch && !rank.other);
  const gapless = ranks.length > 100 && { barPercentage: 1, categoryPercentage: 1 };
  return ranks.length > 1 && [
    chart('Time of each rank, by activity', 'bar', {
      labels: ranks.map(({ rank, members }) => rankLabel(rank, Math.min(span, members))),
      datasets: shares.map(([field, label, tone]) => ({
        label,
        data: ranks.map((rank) => rank.time[field] / rank.members),
        backgroundColor: colour(tone),
        format: seconds,
        maxBarThickness: 90,
        ...gapless,
      })),
    }, {
      plugins: { legend: { display: false }, tooltip },
      scales: {
        x: { ...axis('rank'), stacked: true },
        y: { ...axis('time', seconds), stacked: true },
      },
    }),
    span > 1 && note(`Each bar is the mean of ${span} ranks. The extremes are listed below.`),
    tablesAge(profile),
  ];
}

/** @param {Profile} profile @param {number} total @returns {Child} */
function scriptsNote({ scripts, ranks }, total) {
  const own = sum(...(scripts || []).flatMap(({ time }) => SHARES.map(([field]) => time[field])));
  return ranks.length > 0 && own != null && own >= 0.03 * total
    && note(`${percent(Math.min(1, own / total))} of this is the script's own commands.`);
}

/** @param {Profile} profile @returns {Child} */
export function concurrencyCard(profile) {
  const levels = (profile.concurrency || []).filter((row) => row.cpus != null);
  const total = sum(...levels.map((level) => level.time_s));
  const most = Math.min(4096, Math.max(...levels.map((level) => level.cpus)));
  const { cpus: given, task_count: ranks } = profile.job;
  // With one CPU for each rank, the time split has said it.
  if (!total || (given == null ? most <= 1 : given <= (ranks || 1))) return null;

  const data = Array.from({ length: most + 1 }, () => 0);
  for (const level of levels) data[Math.min(level.cpus, most)] += level.time_s / total;
  return card('concurrency', `CPUs busy at once${profile.job.node_count > 1 ? ' on a node' : ''}`,
    null, chart('Share of the time for each number of busy CPUs', 'bar', {
      labels: data.map((_, cpus) => String(cpus)),
      datasets: [{ label: 'share of the time', data, backgroundColor: colour('blue'),
        format: percent, maxBarThickness: 90 }],
    }, {
      plugins: { legend: { display: false }, tooltip },
      scales: { x: axis('busy CPUs'), y: axis('share of the time', percent) },
    }), tablesAge(profile));
}

/** @param {Profile} profile @returns {Child} */
export function timeCard(profile) {
  const { time } = profile.totals;
  const total = sum(...SHARES.map(([field]) => time[field]));
  if (!total) return null;

  const shares = SHARES.filter(([field]) => time[field] > 0);
  const launches = launchOptions(profile);
  const perRank = el('div');
  const menu = launches.length > 0 && choice('time-launch', 'Launch', launches,
    (launch) => fill(perRank, rankChart(profile, launch, shares)));
  return card('time', 'Where the time went', menu,
    el('div.split', {}, shares.map(([field, , tone]) =>
      el('span', { style: { width: `${100 * time[field] / total}%`, background: colour(tone) } }))),
    el('div.row', {}, shares.map(([field, name, tone]) => el('span', {},
      el('span.swatch', { style: { background: colour(tone) } }),
      `${name} ${percent(time[field] / total)}`))),
    scriptsNote(profile, total), perRank);
}
