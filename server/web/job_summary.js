// The top of a job's page: what ran, the verdict, the findings and the main figures.
import { ago } from './age.js';
import { card, el } from './dom.js';
import { endingBadges, failedSteps, jobRow } from './ending.js';
import {
  bytes, coreTime, count, date, jobLabel, missedCalls, percent, plural, seconds, sum, uncounted,
} from './format.js';

// A log that gives no date is imported into 1970.
const FIRST_DATED_S = 365 * 86400;

/** @type {Record<string, string>} */
const LAYERS = {
  net: 'TCP traffic',
  time: 'Where the time went',
  node: 'What the nodes did',
  io: 'File I/O',
  syscalls: 'System calls',
};

/** @param {Row} job @returns {number | null} */
function duration(job) {
  const end = job.end != null ? job.end : job.updated;
  return job.start != null && end != null
    ? Math.max(0, end - job.start - (job.suspended_s || 0)) : null;
}

/** @param {Profile} profile @returns {string} */
export function title({ job }) {
  return [job.name, job.id != null && jobLabel(job)].filter(Boolean).join(' · ') || 'Profile';
}

/** @param {Profile} profile @returns {Child} */
export function heading(profile) {
  const { job } = profile;
  const ending = { ...jobRow(profile), failed_steps: failedSteps(profile).length };
  const elapsed = duration(job);
  const size = [job.task_count && plural(job.task_count, 'rank'),
    job.node_count && plural(job.node_count, 'node')];
  const facts = [
    size.filter(Boolean).join(' on '),
    elapsed != null && (job.suspended_s > 0
      ? `ran ${seconds(elapsed)}, suspended ${seconds(job.suspended_s)}` : seconds(elapsed)),
    job.start >= FIRST_DATED_S && `started ${date(job.start)}`,
    job.user,
    job.partition && `partition ${job.partition}`,
    job.het_size > 1 && `one of ${job.het_size} components `
      + `(${job.het_job_id}+0 to ${job.het_job_id}+${job.het_size - 1})`,
  ];
  return [
    el('div.row', {}, el('h1', {}, job.name || 'Profile', ' ',
      job.id != null && el('small', {}, `job ${jobLabel(job)}`)),
    (job.id != null || job.exit_code != null) && endingBadges(ending)),
    el('p.muted', {}, facts.filter(Boolean).join(' · ')),
  ];
}

/** @param {Profile} profile @returns {Child} what makes every figure below incomplete */
export function banner({ state, job, quality, steps, processes }) {
  const named = quality.missing_nodes.slice(0, 8).join(', ');
  const missing = quality.missing_node_count || quality.missing_nodes.length;
  // That count has a node once for each step.
  const who = steps.length > 1 ? 'some steps' : missing ? plural(missing, 'node') : 'a node';
  if (state === 'running') {
    return el('p.card.banner.running', {}, 'This job is still running.',
      job.updated != null && [' Its totals are from ', ago(job.updated)],
      job.updated - (job.tables_updated || Infinity) >= 1
        && [', and its tables and charts from ', ago(job.tables_updated)],
      job.updated != null && '.',
      job.tables_updated == null && !(processes || []).length
        && ' Ranks, files and other tables are not reported yet.');
  }
  return state === 'partial' && el('p.card.banner.partial', {},
    `The figures are incomplete: ${who} did not finish `,
    `reporting${named && ` (${named}${quality.missing_nodes.length > 8 ? ', …' : ''})`}.`);
}

/** @type {Record<string, string>} */
const SEVERITIES = { info: 'Note', warning: 'Warning', critical: 'Critical' };

/** @param {Row} finding @returns {Child} */
function costView({ severity, seconds_lost: lost, core_seconds_freed: freed }) {
  const [amount, unit] = coreTime(freed).split(' ');
  if (lost) return [el('b', {}, seconds(lost)), `lost · ${severity}`];
  if (freed) return [el('b', {}, amount), `${unit} to free · ${severity}`];
  return el('b', {}, SEVERITIES[severity]);
}

/** @param {Row} finding @returns {HTMLElement} */
function findingView(finding) {
  const { id, severity, message, advice } = finding;
  return el(`article.finding.${severity}`, { 'data-id': id },
    el('div.cost', {}, costView(finding)),
    el('div', {}, el('p.message', {}, message), advice && el('p', {}, advice)));
}

/** @param {Profile} profile @returns {Child} */
export function findings(profile) {
  const [worst] = profile.findings;
  // One that was judged on a running job's tables covers only the time up to them.
  const asOf = worst && worst.as_of;
  const elapsed = duration(asOf ? { ...profile.job, end: asOf } : profile.job);
  const costly = profile.findings.filter((finding) => finding.seconds_lost > 0);
  const verdict = worst && worst.seconds_lost > 0 && elapsed
    ? `${plural(costly.length, 'finding')}; ${costly.length > 1 ? 'the first' : 'it'} cost about `
      + `${percent(Math.min(1, worst.seconds_lost / elapsed))} `
      + (asOf ? `of its first ${seconds(elapsed)}` : 'of the run')
    : worst && ['healthy', 'no_verdict'].includes(worst.id) ? 'Verdict' : 'Findings';
  return worst && card('findings', verdict, null, profile.findings.map(findingView));
}

/** @param {Profile} profile @returns {Child} */
export function figures({ totals, quality, nodes, node_outliers: outliers }) {
  const traced = missedCalls(quality) ? '≥ ' : '';
  const peaks = [...nodes, ...(outliers || [])].map((node) => node.peak_memory_bytes);
  const peak = Math.max(0, ...peaks) || null;
  const missing = uncounted(quality) && `not counting ${uncounted(quality)}`;
  /** @type {[name: string, value: number | null, format: Format, remark?: Child][]} */
  const list = [
    ['CPU time', sum(totals.cpu_user_s, totals.cpu_system_s), seconds],
    ['Peak memory', peak, bytes, nodes.length > 1 && 'on the fullest node'],
    ['Largest process', totals.max_rss_bytes, bytes, peak != null && totals.max_rss_bytes > peak
      && 'counting libraries and mapped files'],
    ['Sent over TCP', totals.tcp_tx_bytes, bytes],
    ['Retransmits', totals.retransmits, count],
    ['Read from files', totals.file_read_bytes, (value) => traced + bytes(value), missing],
    ['Written to files', totals.file_write_bytes, (value) => traced + bytes(value), missing],
    ['System calls', totals.syscalls, (value) => traced + count(value)],
  ];
  return el('dl.card.figures', { id: 'figures' }, list.map(([name, value, format, remark]) =>
    el('div', {}, el('dt', {}, name), value == null ? el('dd.muted', {}, 'not measured')
      : el('dd', {}, format(value), remark && el('small', {}, remark)))));
}

/** @param {Profile} profile @param {string} layer @returns {string} */
function layerNote({ job, quality }, layer) {
  if (quality.layers.includes(layer)) return `${LAYERS[layer]}: only for some steps or nodes.`;
  return `${LAYERS[layer]}.${job.id != null ? ` Add ${layer} to --dcprof next time.` : ''}`;
}

/** @param {Profile} profile @returns {Child} */
export function notMeasured(profile) {
  const { quality, job } = profile;
  const coverage = quality.syscall_coverage;
  const gaps = [
    ...Object.keys(LAYERS)
      .filter((layer) => !quality.layers.includes(layer) || quality.layers_off.includes(layer))
      .map((layer) => layerNote(profile, layer)),
    missedCalls(quality) && `System calls were traced ${Math.floor(100 * coverage)}% `
      + 'of the time, so the figures for files and calls are lower bounds. '
      + quality.coverage_causes.join(' '),
    quality.lost_events > 0 && `${plural(quality.lost_events, 'event')} could not be recorded.`,
    quality.skipped_lines > 0 && `${plural(quality.skipped_lines, 'line')} could not be read.`,
    quality.skipped_packets > 0 && `${plural(quality.skipped_packets, 'packet')} could not be `
      + 'read, so TCP figures may be too low.',
    quality.skipped_calls > 0 && `${plural(quality.skipped_calls, 'call')} could not be read in `
      + 'full, so file figures may be too low.',
    job.gpus > 0 && 'How well the GPUs were used.',
    ...quality.blind_spots,
  ].filter(Boolean);
  const overhead = quality.overhead_percent;
  return card('not-measured', 'What was not measured', null,
    gaps.length ? el('ul', {}, gaps.map((gap) => el('li', {}, gap)))
      : el('p', {}, 'Every layer was on, and nothing was lost.'),
    overhead != null && el('p.note', {},
      `Profiling slowed the job by an estimated ${overhead.toFixed(overhead < 1 ? 2 : 1)}%.`));
}
