// The profile's tables, each with the columns worth a first look; `--csv` has the rest.
import { tablesAge } from './age.js';
import { el, note, remembered } from './dom.js';
import { endingBadges, endingWords } from './ending.js';
import {
  bytes, count, date, nanoseconds, percent, plain, rankLabel, rate, ratio, seconds, sum,
  uncounted,
} from './format.js';
import { SHARES } from './job_time.js';
import { number, table, text } from './table.js';

/** @param {Row | null} histogram @param {string} field @returns {number | null} */
const of = (histogram, field) => histogram && histogram[field];

// While a job runs, these are as new as its totals.
const CURRENT_TABLES = ['steps', 'nodes', 'node_outliers', 'devices'];

const COUNTERS = [
  number('CPU', (row) => sum(row.cpu_user_s, row.cpu_system_s), seconds),
  number('Peak RSS', 'max_rss_bytes', bytes),
  number('Read', 'read_bytes', bytes),
  number('Written', 'write_bytes', bytes),
  number('TCP sent', 'tcp_tx_bytes', bytes),
  number('TCP received', 'tcp_rx_bytes', bytes),
  number('Retransmits', 'retransmits'),
];

const FILE_USE = [
  number('Read', 'read_bytes', bytes),
  number('Reads', 'reads'),
  number('Written', 'write_bytes', bytes),
  number('Writes', 'writes'),
  number('Opens', 'opens'),
  number('Time', (row) => sum(of(row.read_latency_ns, 'sum'), of(row.write_latency_ns, 'sum'),
    row.sync_ns, row.metadata_ns), nanoseconds),
];

const TRAFFIC = [
  number('Sent', 'tx_bytes', bytes),
  number('Received', 'rx_bytes', bytes),
  number('Retransmits', 'retransmits'),
];

const TIMES = SHARES.filter(([field]) => /compute|mpi|file|cpu|sleep/.test(field))
  .map(([field, name]) => number(name[0].toUpperCase() + name.slice(1), `time.${field}`, seconds));

const NODES = [
  text('Node', 'node'), number('CPUs', 'cpus'), number('Peak memory', 'peak_memory_bytes', bytes),
  number('Memory given', 'memory_bytes', bytes), ...COUNTERS,
];

/** @param {number} span @param {boolean} launches whether there are several @returns {Column[]} */
const rankColumns = (span, launches) => [
  text('Rank', (row) => (row.rank == null ? null
    : rankLabel(row.rank, Math.min(span, row.members)))),
  ...(launches ? [text('Launch', 'launch')] : []),
  text('Node', 'node'),
  text('CPUs', 'cpu_list'),
  ...TIMES,
  ...COUNTERS,
];

/**
 * @param {Profile} profile
 * @param {((step: Row) => string) | null} stepLink
 * @returns {[key: string, title: string, columns: Column[], note?: string | null][]}
 */
function describe(profile, stepLink) {
  const severalLaunches = profile.launches.length > 1;
  const missing = uncounted(profile.quality);
  const bytesNote = missing && `Bytes read and written do not count ${missing}.`;
  return [
    ['steps', 'Steps', [
      text('Step', 'step', (row) => (stepLink ? el('a', { href: stepLink(row) }, row.step)
        : row.step)),
      text('Name', 'name'), text('Outcome', endingWords, endingBadges),
      number('Started', 'start', date),
      number('Duration', (row) => (row.end == null ? null : row.end - row.start), seconds),
      number('Nodes', 'node_count'), number('Tasks', 'task_count'),
      number('Exit code', 'exit_code')]],
    ['files', 'Files', [text('Path', 'path'), ...FILE_USE,
      number('Write rate', 'write_bytes_per_s', rate),
      number('Read rate', 'read_bytes_per_s', rate),
      number('Random', (row) => ratio(row.random, sum(row.random, row.sequential)), percent),
      number('Mapped', (row) => (row.mapped ? row.mapped_bytes : null), bytes),
      number('Ranks', 'rank_count'), text('Holds', 'content')], bytesNote],
    ['ranks', 'Ranks', rankColumns(profile.groups.rows.rank_span, severalLaunches)],
    ['rank_outliers', 'Ranks that stand out', rankColumns(1, severalLaunches)],
    ['scripts', 'Outside any rank', [text('Step', 'step'), text('Node', 'node'),
      text('Busiest command', 'comm'), number('CPU', 'cpu_s', seconds), ...TIMES]],
    ['nodes', 'Nodes', NODES],
    ['node_outliers', 'Nodes that stand out', NODES],
    ['processes', 'Processes', [text('Command', 'comm'), text('Node', 'node'),
      number('PID', 'pid', plain), number('Rank', 'rank', plain), ...COUNTERS,
      number('Connects', 'connects'), number('Accepts', 'accepts')],
    'A row without a PID sums the less busy processes of that name.'],
    ['libraries', 'Libraries', [text('Library', 'name'), text('Kind', 'kind'),
      number('CPU', 'cpu_s', seconds)]],
    ['directories', 'Directories', [text('Path', 'path'), number('Files', 'file_count'),
      ...FILE_USE], bytesNote],
    ['mounts', 'File systems', [text('Mount', 'mount'), text('Type', 'fs_type'), ...FILE_USE,
      number('Read p99', 'read_latency_ns.p99', nanoseconds),
      number('Write p99', 'write_latency_ns.p99', nanoseconds)], bytesNote],
    ['failed_lookups', 'Failed look-ups', [text('Path', 'path'), text('Error', 'error'),
      number('Calls', 'count'), number('Time', 'time_ns', nanoseconds)]],
    ['syscalls', 'System calls', [text('Call', 'name'), text('Family', 'family'),
      number('Calls', 'count'), number('Errors', 'errors'),
      ...[['Time', 'sum'], ['Median', 'p50'], ['p99', 'p99'], ['Longest', 'max']]
        .map(([title, field]) => number(title, `latency_ns.${field}`, nanoseconds))]],
    ['endpoints', 'Peers outside', [text('Peer', 'remote'), text('Our role', 'role'),
      number('Port', 'port', plain), number('Connections', 'connections'),
      number('Failed', 'failed_connects'), ...TRAFFIC]],
    ['connections', 'Connections', [text('Local', 'local'), text('Remote', 'remote'),
      text('Command', 'comm'), number('Rank', 'rank', plain), ...TRAFFIC,
      number('Handshake', 'connect_latency_ns', nanoseconds),
      number('Lifetime', 'lifetime_ns', nanoseconds),
      text('Still open', (row) => (row.open && !row.other ? 'yes' : null))]],
    ['devices', 'Devices, node-wide', [text('Device', 'name'), text('Kind', 'kind'),
      text('Node', 'node'), number('In', 'in_bytes', bytes), number('Out', 'out_bytes', bytes),
      number('Errors', 'errors')], 'These figures include every other job on the node.'],
  ];
}

/**
 * The first few are open; the others are built when the reader opens them.
 * @param {Profile} profile
 * @param {((step: Row) => string) | null} stepLink
 * @returns {Child}
 */
export function tableCards(profile, stepLink) {
  const present = describe(profile, stepLink).filter(([key]) => (profile[key] || []).length);
  return present.map(([key, title, columns, remark], index) => {
    const rows = profile[key];
    const section = el('details.card', { id: key },
      el('summary', { id: `${key}-title` }, el('h2', {}, title), ' ',
        el('span.muted', {}, count(rows.length))));
    const update = () => {
      remembered.set(`${key}-open`, section.open);
      if (!section.open || section.children.length > 1) return;
      section.append(el('div', {}, table(`${key}-table`, rows, columns), remark && note(remark),
        !CURRENT_TABLES.includes(key) && tablesAge(profile)));
    };
    section.open = remembered.has(`${key}-open`) ? remembered.get(`${key}-open`) : index < 2;
    section.addEventListener('toggle', update);
    update();
    return section;
  });
}
