// Numbers in the units that people say, as in the terminal report.

/** @type {Format} */
function threeDigits(value) {
  return Math.abs(value) >= 100 ? value.toFixed(0) : String(Number(value.toPrecision(3)));
}

/** @type {Format} */
export const count = (value) => Math.round(value).toLocaleString('en-US');

/** @type {Format} */
export function bytes(value) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
  const power = value < 1024 ? 0 : Math.min(6, Math.floor(Math.log2(value) / 10));
  return `${threeDigits(value / 1024 ** power)} ${units[power]}`;
}

/** @type {Format} */
export const rate = (value) => `${bytes(value)}/s`;

/** @type {Format} */
export function seconds(value) {
  /** @type {[number, number, string][]} */
  const units = [[172800, 86400, 'd'], [7200, 3600, 'h'], [180, 60, 'min'], [1, 1, 's'],
    [1e-3, 1e-3, 'ms'], [1e-6, 1e-6, 'µs'], [1e-10, 1e-9, 'ns']];
  const [, size, unit] = units.find(([from]) => value >= from) || [0, 1, 's'];
  return `${threeDigits(value / size)} ${unit}`;
}

/** @type {Format} */
export const nanoseconds = (value) => seconds(value / 1e9);

/** @type {Format} */
export const coreTime = (value) => (value >= 7200 ? plural(Math.round(value / 3600), 'core-hour')
  : plural(Math.max(1, Math.round(value)), 'core-second'));

// Only none and all give 0% and 100%.
/** @type {Format} */
export function percent(share) {
  if (share > 0 && share < 0.005) return '<1%';
  return share >= 0.995 && share < 1 ? '>99%' : `${Math.round(100 * share)}%`;
}

/** @type {Format} */
export const plain = (value) => (Number.isInteger(value) ? String(value) : threeDigits(value));

/** @type {Format} */
export function date(unixSeconds) {
  return new Date(unixSeconds * 1000).toLocaleString('sv-SE').slice(0, 16);
}

/** @param {number} amount @param {string} noun @returns {string} */
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? '' : 's'}`;

/** @param {...(number | null)} values @returns {number | null} null if none was measured */
export function sum(...values) {
  return values.reduce((total, value) => (value == null ? total : (total || 0) + value), null);
}

/** @param {number | null} part @param {number | null} whole @returns {number | null} */
export const ratio = (part, whole) => (part != null && whole ? part / whole : null);

/** @param {Row} quality @returns {boolean} whether file and syscall figures are lower bounds */
export const missedCalls = ({ syscall_coverage: coverage }) => coverage != null && coverage < 1;

/** @type {Record<string, string>} */
const WAYS = { mapped: 'mapped files', aio: 'AIO' };

/** @param {Row} quality @returns {string | null} the ways of moving bytes that no figure counts */
export const uncounted = ({ uncounted_io: ways }) =>
  (ways || []).map((/** @type {string} */ way) => WAYS[way] || way).join(' and ') || null;

/** @param {Row} job @returns {string} the job as Slurm writes it */
export function jobLabel(job) {
  let { id } = job;
  if (job.array_task_id != null) id = `${job.array_job_id}_${job.array_task_id}`;
  else if (job.het_job_id != null) id = `${job.het_job_id}+${job.het_offset}`;
  return job.step == null ? `${id}` : `${id}.${job.step}`;
}

/** @param {number} rank @param {number} span @returns {string} a rank, or a group of them */
export const rankLabel = (rank, span) => (span > 1 ? `${rank}–${rank + span - 1}` : `${rank}`);

export const naturalOrder = new Intl.Collator('en', { numeric: true }).compare;
