// The job over time: one timeline of CPU, memory, network and files, and file I/O rank by rank.
import { tablesAge } from './age.js';
import { axis, chart, tooltip } from './charts.js';
import { card, choice, colour, el, fill, note } from './dom.js';
import { bytes, missedCalls, plain, rankLabel, rate, seconds, uncounted } from './format.js';
import { heatmap } from './heatmap.js';
import { launchOptions } from './job_time.js';

/** Each panel's title, format and divisor, and its lines' metric, name and colour. */
const PANELS = [
  { title: 'CPU', format: plain, divisor: 1e6, lines: [['cpu_us', 'busy cores', 'blue']] },
  // Byte-seconds, so that their rate is the level.
  { title: 'memory', format: bytes, divisor: 1, lines: [['memory_byte_s', 'memory', 'pink']] },
  { title: 'TCP', format: rate, divisor: 1,
    lines: [['tcp_tx_bytes', 'sent', 'orange'], ['tcp_rx_bytes', 'received', 'red']] },
  { title: 'files', format: rate, divisor: 1,
    lines: [['file_read_bytes', 'read', 'sky'], ['file_write_bytes', 'written', 'green']] },
];

/**
 * Slots that every one of the series fits: their widths are powers of two, on one clock.
 * @param {Row} job
 * @param {Row[]} series
 */
function commonSlots(job, series) {
  const all = series.map((row) => row.slots);
  const width = Math.max(...all.map((slots) => slots.width_s));
  const start = Math.floor(Math.min(...all.map((slots) => slots.start)) / width) * width;
  const end = Math.max(...all.map((slots) => slots.start + slots.width_s * slots.values.length));
  const origin = job.start != null ? job.start : start;
  const last = job.end || job.tables_updated || job.updated || end;
  const starts = Array.from({ length: Math.ceil((end - start) / width) },
    (_, slot) => start + slot * width);
  // The job fills only a part of its first and last slots.
  const covered = starts.map((from) => Math.min(from + width, last) - Math.max(from, origin));
  return {
    offsets: starts.map((from) => Math.max(0, from - origin)),
    elapsed: last - origin,
    /** @param {Row[]} rows @returns {number[]} their sum in each slot, per second */
    rates(rows) {
      const amounts = starts.map(() => 0);
      for (const { slots } of rows) {
        slots.values.forEach((/** @type {number} */ value, /** @type {number} */ slot) => {
          amounts[Math.floor((slots.start + slot * slots.width_s - start) / width)] += value;
        });
      }
      return amounts.map((amount, slot) => amount / (covered[slot] > 0 ? covered[slot] : width));
    },
  };
}

/**
 * Ticks at powers of two are round in cores and in binary units alike.
 * @param {string} title
 * @param {Format} format
 * @param {number[]} values
 */
function panelAxis(title, format, values) {
  const most = Math.max(...values) || 1;
  const stepSize = 2 ** Math.ceil(Math.log2(most / 3));
  return {
    ...axis(title, format),
    ticks: { callback: (/** @type {number} */ value) => format(value), stepSize },
    min: 0,
    max: Math.ceil(most / stepSize) * stepSize,
    axis: 'y',
    type: 'linear',
    position: 'left',
    stack: 'panels',
    offset: true,
  };
}

/** @param {Profile} profile @returns {Child} */
export function timelineCard(profile) {
  const series = profile.series.filter((row) => row.scope === 'job' && row.slots);
  /** @param {string[]} line */
  const rowsOf = ([metric]) => series.filter((row) => row.metric === metric);
  const panels = PANELS.filter((panel) => panel.lines.flatMap(rowsOf).length);
  if (!panels.length) return null;

  const slots = commonSlots(profile.job, panels.flatMap((panel) => panel.lines.flatMap(rowsOf)));
  const drawn = panels.flatMap((panel) =>
    panel.lines.filter((line) => rowsOf(line).length).map((line) => ({ ...panel, line })));
  const datasets = drawn.map(({ title, format, divisor, line }) => {
    const points = slots.rates(rowsOf(line))
      .map((value, slot) => ({ x: slots.offsets[slot], y: value / divisor }));
    return {
      label: line[1],
      data: [...points, { x: slots.elapsed, y: points[points.length - 1].y }],
      yAxisID: title,
      borderColor: colour(line[2]),
      backgroundColor: colour(line[2]),
      borderWidth: 2,
      pointRadius: 0,
      stepped: true,
      format,
    };
  });
  const stacked = [...panels].reverse().map(({ title, format }) => [title, panelAxis(title, format,
    datasets.flatMap((set) => (set.yAxisID === title ? set.data.map((point) => point.y) : [])))]);
  const title = (/** @type {Row[]} */ [item]) => `after ${seconds(item.parsed.x)}`;
  const view = chart('CPU, memory, network and file I/O over time', 'line', { datasets }, {
    plugins: { tooltip: { callbacks: { ...tooltip.callbacks, title } } },
    scales: {
      x: { ...axis('time since the start', seconds), type: 'linear', min: 0, max: slots.elapsed },
      ...Object.fromEntries(stacked),
    },
  });
  view.classList.toggle('tall', panels.length > 1);
  return card('timeline', 'Timeline', null, view, coverageNote(profile), tablesAge(profile));
}

/** @param {Profile} profile @returns {Child} */
function coverageNote({ quality }) {
  return [missedCalls(quality)
    && note('File I/O was traced only part of the time; the true rates may be higher.'),
  uncounted(quality) && note(`File rates do not count ${uncounted(quality)}.`)];
}

/** @param {Profile} profile @param {Row[]} series of one launch @returns {Child} */
function rankMap(profile, series) {
  const span = profile.groups.series.rank_span;
  const slots = commonSlots(profile.job, series);
  const launch = profile.launches.find((row) => row.launch === series[0].launch);
  const size = Math.max(launch ? launch.size : 0, ...series.map((row) => row.rank + 1));
  const ranks = Array.from({ length: Math.min(1024, Math.ceil(size / span)) }, (_, i) => i * span);
  return heatmap({
    id: 'io-map',
    caption: 'Ranks down, time across.',
    rows: ranks.map((rank) => rankLabel(rank, Math.min(span, size - rank))),
    columns: slots.offsets.map(seconds),
    values: Float64Array.from(
      ranks.flatMap((rank) => slots.rates(series.filter((row) => row.rank === rank)))),
    format: rate,
    name: (rank, time) => `rank ${rank} after ${time}`,
  });
}

/** @param {Profile} profile @returns {Child} */
export function rankIoCard(profile) {
  const series = profile.series.filter((row) => row.scope === 'rank' && row.slots
    && ['file_read_bytes', 'file_write_bytes'].includes(row.metric));
  const launches = launchOptions(profile)
    .filter(([, launch]) => series.some((row) => row.launch === launch));
  const body = el('div');
  return launches.length > 0 && profile.job.task_count !== 1 && card('rank-io', 'File I/O by rank',
    choice('io-launch', 'Launch', launches, (launch) =>
      fill(body, rankMap(profile, series.filter((row) => row.launch === launch)))),
    body, coverageNote(profile), tablesAge(profile));
}
