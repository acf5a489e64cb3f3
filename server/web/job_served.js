// A job's page on the server: fetched, and kept up to date while the job runs.
import { get, jobPage, pageQuery, url } from './api.js';
import { jobView } from './job.js';
import { liveCard } from './live.js';

const REFRESH_MS = 2000;
const PULSE_REFRESH_MS = 5000;

/** @param {HTMLElement} main @param {string} name of a job or a step, as Slurm writes it */
export async function showJob(main, name) {
  const { cluster, run } = pageQuery();
  const [job, step] = name.split('.');
  const path = `jobs/${encodeURIComponent(job)}${step ? `/steps/${encodeURIComponent(step)}` : ''}`;
  const live = liveCard();
  const draw = jobView(main, {
    live: live.view,
    stepLink: (row) => jobPage(`${job}.${row.step}`, { cluster, run: row.run }),
  });

  const first = await get(path, { cluster, run });
  draw(first);
  if (first.state !== 'running') return;

  // The run keeps the page on this attempt if the job is requeued.
  const attempt = { cluster, run: first.job.run };
  const events = new EventSource(url(`api/v1/jobs/${encodeURIComponent(name)}/live`, attempt));
  let timer = 0;

  /** @param {number} delay so that many nodes' reports cost one request */
  function refresh(delay) {
    timer = timer || setTimeout(async () => {
      timer = 0;
      try {
        const profile = await get(path, attempt);
        draw(profile);
        if (profile.state === 'running' && events.readyState === events.CLOSED) refresh(REFRESH_MS);
      } catch (error) {
        live.say(/** @type {Error} */ (error).message);
        refresh(5 * REFRESH_MS);
      }
    }, delay);
  }

  events.addEventListener('open', () => live.say('connected'));
  events.addEventListener('message', ({ data }) => {
    const pulse = JSON.parse(data);
    live.add(pulse);
    refresh(pulse.kind === 'pulse' ? PULSE_REFRESH_MS : REFRESH_MS);
  });
  // The browser reconnects by itself, unless the server or a proxy refused the stream.
  events.addEventListener('error', () => {
    const refused = events.readyState === events.CLOSED;
    live.say(refused ? 'not connected; reload to try again' : 'reconnecting…');
  });
  events.addEventListener('end', () => {
    events.close();
    clearTimeout(timer);
    timer = 0;
    refresh(0);
  });
}
