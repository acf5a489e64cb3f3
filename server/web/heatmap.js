// A grid of amounts, a pixel for each. The pointer or the arrow keys read a cell.
import { colour, el } from './dom.js';

const MAX_LABELS = 16;
const FAINTEST = 0.08;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** @param {string} direction @param {string[]} labels @returns {HTMLElement} */
function axis(direction, labels) {
  const few = labels.length <= MAX_LABELS && labels.join('').length < 60;
  const shown = few ? labels : [0, labels.length >> 1, labels.length - 1].map((i) => labels[i]);
  return el(`div.axis.${direction}.${few ? '' : 'ends'}`, {},
    shown.map((label) => el('span', {}, label)));
}

/** @param {HTMLCanvasElement} canvas @param {Float64Array} values @param {number} most */
function paint(canvas, values, most) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  const image = context.createImageData(canvas.width, canvas.height);
  const rgb = [1, 3, 5].map((at) => parseInt(colour('blue').slice(at, at + 2), 16));
  values.forEach((value, cell) => {
    const strength = FAINTEST + (1 - FAINTEST) * value / most;
    if (value > 0) image.data.set([...rgb, 255 * strength], 4 * cell);
  });
  context.putImageData(image, 0, 0);
}

/**
 * @param {object} map
 * @param {string} map.id
 * @param {string} map.caption says what the rows and columns are
 * @param {string[]} map.rows
 * @param {string[]} map.columns
 * @param {Float64Array} map.values row by row
 * @param {Format} map.format
 * @param {(row: string, column: string) => string} map.name of a cell
 * @returns {HTMLElement}
 */
export function heatmap({ id, caption, rows, columns, values, format, name }) {
  const most = values.reduce((a, b) => Math.max(a, b), 0);
  const readout = el('p', { 'aria-live': 'polite' });
  const cursor = el('div.cursor', { hidden: true });
  let at = [0, 0];

  /** @param {number} row @param {number} column */
  function point(row, column) {
    at = [[row, rows.length], [column, columns.length]]
      .map(([index, size]) => Math.max(0, Math.min(size - 1, Math.floor(index))));
    const value = values[at[0] * columns.length + at[1]];
    readout.textContent = `${name(rows[at[0]], columns[at[1]])}: ${format(value)}`;
    Object.assign(cursor.style, {
      top: `${100 * at[0] / rows.length}%`,
      left: `${100 * at[1] / columns.length}%`,
      height: `${100 / rows.length}%`,
      width: `${100 / columns.length}%`,
    });
  }

  const canvas = el('canvas', {
    id,
    width: columns.length,
    height: rows.length,
    tabindex: 0,
    role: 'img',
    'aria-label': `${caption} Arrow keys read the cells.`,
    focus: () => { cursor.hidden = false; },
    pointermove: (/** @type {PointerEvent} */ event) => {
      cursor.hidden = false;
      point(rows.length * event.offsetY / canvas.clientHeight,
        columns.length * event.offsetX / canvas.clientWidth);
    },
    keydown: (/** @type {KeyboardEvent} */ event) => {
      if (!(event.key in ARROWS)) return;
      event.preventDefault();
      point(at[0] + ARROWS[event.key][0], at[1] + ARROWS[event.key][1]);
    },
  });
  const hottest = values.indexOf(most);
  point(hottest / columns.length, hottest % columns.length);
  readout.prepend('Most: ');
  paint(canvas, values, most);

  const background = `linear-gradient(to right, transparent, ${colour('blue')})`;
  return el('div.heat', {}, axis('down', rows), el('div.field', {}, canvas, cursor),
    axis('across', columns),
    el('p', {}, el('span', {}, caption),
      '0', el('span.ramp', { style: { background } }), format(most)),
    readout);
}
