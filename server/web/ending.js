// How a job or a step ended, in the words of lib/render/ending.c.
import { el } from './dom.js';
import { count, plural } from './format.js';

/** @type {Record<string, string>} */
export const OUTCOMES = {
  completed: 'completed',
  failed: 'failed',
  signal: 'killed by a signal',
  timeout: 'time limit reached',
  cancelled: 'cancelled',
  out_of_memory: 'out of memory',
  preempted: 'preempted',
  node_failure: 'node failure',
};

// Each function takes a row with `state` and the job's columns: a list's row, a step, or jobRow().

/** @param {Profile} profile @returns {Row} */
export const jobRow = ({ job, state }) => ({ ...job, state });

/** @param {Row} row @returns {boolean} */
const isFailure = ({ state, outcome, exit_code: code }) =>
  state !== 'running' && (outcome ? outcome !== 'completed' : code > 0);

/** @param {Row} row @returns {boolean} */
const namesRank = (row) => row.failed_rank != null && row.task_count !== 1;

/** @param {Row} row @returns {number} the first failure's; ranks killed later have higher */
const codeOf = (row) => (row.failed_exit_code != null ? row.failed_exit_code : row.exit_code);

/** @param {Row} row @returns {string} */
function ownWords(row) {
  const { outcome, signal } = row;
  const code = codeOf(row);
  if (row.state === 'running') return 'running';
  if (outcome === 'signal' && signal) {
    return namesRank(row) ? `${signal} in rank ${row.failed_rank}` : `killed by ${signal}`;
  }
  if (outcome === 'failed' && code > 0) return `failed with exit code ${code}`;
  if (outcome) return OUTCOMES[outcome] || outcome;
  return code == null ? 'ended' : `exit code ${code}`;
}

/** @param {Row} row @returns {string} */
export const endingWords = (row) => ownWords(row)
  + (row.failed_steps > 0 && !isFailure(row) ? `, ${plural(row.failed_steps, 'step')} failed` : '');

/** @param {Row} row @returns {string} its class in style.css */
function tone(row) {
  if (isFailure(row)) return 'critical';
  if (row.failed_steps > 0) return 'warning';
  if (row.state === 'running') return 'running';
  return row.outcome ? 'completed' : 'unknown';
}

/** @param {Row} row @returns {Child} */
export const endingBadges = (row) => [
  el(`span.badge.${tone(row)}`, {}, endingWords(row)),
  row.state === 'partial' && [' ', el('span.badge.partial', {}, 'partial profile')],
];

/** @param {Profile} profile @returns {Row[]} those that failed otherwise than the job, in order */
export function failedSteps(profile) {
  const job = jobRow(profile);
  /** @param {Row} step */
  const likeJob = (step) => isFailure(job) && step.outcome === job.outcome
    && (codeOf(step) === codeOf(job) || (step.outcome && step.outcome !== 'failed'));
  return profile.steps.filter((step) => step.step != null && step.step !== 'batch'
    && isFailure(step) && !likeJob(step))
    .sort((a, b) => a.end - b.end);
}

/** @param {Row} row that failed @returns {string} */
function withFirstRank(row) {
  const words = ownWords(row);
  if (row.outcome === 'signal') return words;
  if (['failed', 'out_of_memory'].includes(row.outcome)) {
    return namesRank(row) ? `${words} in rank ${row.failed_rank}` : words;
  }
  if (row.signal) return `${words} (before that, ${ownWords({ ...row, outcome: 'signal' })})`;
  return namesRank(row) ? `${words} (before that, rank ${row.failed_rank} failed)` : words;
}

/** @param {Profile} profile @returns {Child} nothing if all went well */
export function failureBanner(profile) {
  const job = jobRow(profile);
  const steps = failedSteps(profile);
  if (!isFailure(job) && !steps.length) return null;
  return el(`div.card.banner.${isFailure(job) ? 'critical' : 'warning'}`, { id: 'ending' },
    isFailure(job) && el('p', {}, 'How it ended: ', el('b', {}, withFirstRank(job)), '.'),
    steps.length > 0 && el('p', {},
      steps.length > 1 ? `${count(steps.length)} steps failed, first step ` : 'Step ',
      `${steps[0].step}: `, el('b', {}, withFirstRank(steps[0])), '.'));
}
