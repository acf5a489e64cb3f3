import { jobView } from './job.js';

const main = /** @type {HTMLElement} */ (document.querySelector('main'));
const embedded = document.getElementById('profile');
if (embedded) jobView(main, {})(JSON.parse(embedded.textContent || ''));
