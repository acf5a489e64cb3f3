// One job's page, most useful first.
import { el, fill, refocus } from './dom.js';
import { failureBanner } from './ending.js';
import { latencyCard, sizesCard } from './job_histograms.js';
import { rankIoCard, timelineCard } from './job_series.js';
import { banner, figures, findings, heading, notMeasured, title } from './job_summary.js';
import { tableCards } from './job_tables.js';
import { concurrencyCard, timeCard } from './job_time.js';
import { trafficCard } from './job_traffic.js';

/**
 * Returns a function that draws a profile, or a newer one, keeping the reader's place.
 * @param {HTMLElement} main
 * @param {{live?: Child, stepLink?: (step: Row) => string}} served what only a server offers
 * @returns {(profile: Profile) => void}
 */
export function jobView(main, { live, stepLink }) {
  /** @type {Profile} */
  let shown;

  /** @param {Profile} profile */
  function draw(profile) {
    const focused = document.activeElement;
    const scrolled = window.scrollY;
    shown = profile;
    document.title = `${title(profile)} · dcprof`;
    fill(main, heading(profile), failureBanner(profile), banner(profile),
      profile.state === 'running' && live, findings(profile), figures(profile),
      el('div.pair', {}, timeCard(profile), concurrencyCard(profile)),
      el('div.pair', {}, trafficCard(profile), rankIoCard(profile)), timelineCard(profile),
      el('div.pair', {}, sizesCard(profile), latencyCard(profile)), notMeasured(profile),
      tableCards(profile, stepLink || null));
    refocus(focused);
    if (scrolled) window.scrollTo(0, scrolled);
  }

  // Canvases hold colours of their own.
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => shown && draw(shown));
  return draw;
}
