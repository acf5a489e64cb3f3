// Chart.js in the page's colours.
import { colour, el } from './dom.js';

/**
 * @param {string} description for screen readers
 * @param {'bar' | 'line'} type
 * @param {object} data
 * @param {object} options
 * @returns {HTMLElement}
 */
export function chart(description, type, data, options) {
  const canvas = el('canvas', { role: 'img', 'aria-label': description });
  Chart.defaults.color = colour('muted');
  Chart.defaults.borderColor = colour('line');
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Object.assign(Chart.defaults.plugins.legend.labels, { boxWidth: 10, boxHeight: 10 });
  // By then the caller has put it in the page, where it can learn its size.
  queueMicrotask(() => {
    for (const old of Object.values(Chart.instances)) if (!old.canvas.isConnected) old.destroy();
    if (!canvas.isConnected) return;
    new Chart(canvas, {
      type,
      data,
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: 'index', intersect: false },
        ...options,
      },
    });
  });
  return el('div.chart', {}, canvas);
}

/**
 * @param {string} title
 * @param {Format} [format] for a numeric axis
 * @returns {object}
 */
export function axis(title, format) {
  const ticks = format
    ? { callback: (/** @type {number} */ value) => format(value), maxTicksLimit: 6 }
    : { maxRotation: 0, autoSkipPadding: 16 };
  return { title: { display: true, text: title }, ticks, grid: { display: Boolean(format) } };
}

/** Tooltips that use each dataset's own `format`. */
export const tooltip = {
  callbacks: {
    label: (/** @type {Row} */ item) =>
      `${item.dataset.label}: ${item.dataset.format(item.parsed.y)}`,
  },
};
