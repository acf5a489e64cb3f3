// Lists of jobs: mine, or for staff everyone's.
import { get, jobPage, pageQuery, url } from './api.js';
import { card, el, fill } from './dom.js';
import { endingBadges, endingWords, OUTCOMES } from './ending.js';
import { date, seconds } from './format.js';
import { number, table, text } from './table.js';

export const JOB_COLUMNS = {
  job: text('Job', 'job', (row) => el('a', { href: jobPage(row.job, row) }, row.job)),
  name: text('Name', 'name'),
  user: text('User', 'user'),
  outcome: text('Outcome', endingWords, endingBadges),
  start: number('Started', 'start', date),
  duration: number('Duration', 'duration_s', seconds),
  nodes: number('Nodes', 'node_count'),
  finding: text('Main finding', 'message'),
  lost: number('Lost to it', (row) => row.finding_seconds_lost || null, seconds),
};

/**
 * A form that loads this page again with its fields as the query.
 * @param {...Child} fields
 * @returns {HTMLElement}
 */
export const queryForm = (...fields) => el('form.row', { role: 'search' }, fields,
  el('button', {}, 'Show'));

/**
 * @param {string} label
 * @param {string} name
 * @param {Row} [attributes]
 * @returns {HTMLElement}
 */
export const field = (label, name, attributes) =>
  el('label', {}, label, el('input', { name, value: pageQuery()[name], ...attributes }));

/**
 * @param {string} label
 * @param {string} name
 * @param {Record<string, string>} options the words for each value
 * @returns {HTMLElement}
 */
function menu(label, name, options) {
  const chosen = pageQuery()[name] || '';
  // The address may name a list of values that the menu lacks.
  const all = { '': 'any', ...options, [chosen]: chosen ? options[chosen] || chosen : 'any' };
  return el('label', {}, label, el('select', { name }, Object.entries(all).map(([value, words]) =>
    el('option', { value, selected: value === chosen }, words))));
}

const FAILURES = Object.keys(OUTCOMES).filter((outcome) => outcome !== 'completed').join();

/** @param {HTMLElement} main @param {Row} me */
export async function showJobList(main, me) {
  const query = pageQuery();
  const everyone = Boolean(me.staff && query.all);
  const page = await get('jobs', { ...query, mine: everyone ? null : 1 });
  const { user, ...own } = JOB_COLUMNS;
  const columns = Object.values(everyone ? { ...own, user } : own);
  const title = everyone ? 'All jobs' : 'My jobs';
  const filtered = Object.keys(query).some((name) => name !== 'all' && query[name]);

  document.title = `${title} · dcprof`;
  fill(main, card('jobs', title,
    queryForm(field('Search', 'q', { type: 'search', placeholder: 'name or job ID' }),
      everyone && [field('User', 'user', { size: 8 }), field('Node', 'node', { size: 8 }),
        el('input', { type: 'hidden', name: 'all', value: 1 })],
      menu('Outcome', 'outcome', { ...OUTCOMES, [FAILURES]: 'any but completed' }),
      menu('Profile', 'state', { running: 'running', complete: 'complete', partial: 'partial' })),
    page.jobs.length ? table('job-table', page.jobs, columns, Infinity)
      : el('p', {}, filtered ? 'No job matches.'
        : 'No job has been profiled yet. Add --dcprof to srun, sbatch or salloc.'),
    el('nav.row.more', { 'aria-label': 'More jobs' },
      query.cursor && el('a', { href: url('.', { ...query, cursor: null }) }, 'Newest'),
      page.next && el('a', { href: url('.', { ...query, cursor: page.next }), rel: 'next' },
        'Older'))));
}
