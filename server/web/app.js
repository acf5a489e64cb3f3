// Picks the page: the profile that a saved file carries, or one of the server's by its address.
import { get, pageQuery, url } from './api.js';
import { el, fill } from './dom.js';
import { jobView } from './job.js';
import { showJobList } from './job_list.js';
import { showJob } from './job_served.js';
import { showSite } from './site.js';

/** @param {Row} me @param {string} page */
function showNavigation(me, page) {
  /** @type {(title: string, href: string, current: boolean) => Child} */
  const link = (title, href, current) =>
    el('a', { href, 'aria-current': current && 'page' }, title);
  const all = Boolean(pageQuery().all);
  fill(/** @type {Element} */ (document.querySelector('header nav')),
    me.uid != null && link('My jobs', url('.'), !page && !all),
    me.staff && [link('All jobs', url('.', { all: 1 }), !page && all),
      link('Site', url('site'), page === 'site')],
    el('span.muted', {}, me.user || 'shared link'));
}

/** @param {HTMLElement} main */
async function showPage(main) {
  const page = location.pathname.slice(new URL(url('.')).pathname.length);
  const job = page.startsWith('jobs/') ? decodeURIComponent(page.slice('jobs/'.length)) : null;
  const me = await get('me', { job });
  showNavigation(me, page);
  if (job) await showJob(main, job);
  else if (page === 'site') await showSite(main);
  else await showJobList(main, me);
}

const main = /** @type {HTMLElement} */ (document.querySelector('main'));
const embedded = document.getElementById('profile');
if (embedded) {
  jobView(main, {})(JSON.parse(embedded.textContent || ''));
} else {
  showPage(main).catch((error) =>
    fill(main, el('p.card.banner.warning', { role: 'alert' }, error.message)));
}
