// The server's routes, relative to wherever the site has mounted it.

/**
 * @param {string} path below the server's root
 * @param {Row} [query] empty values are left out
 * @returns {string}
 */
export function url(path, query = {}) {
  const root = /** @type {HTMLAnchorElement} */ (document.getElementById('root')).href;
  const address = new URL(path, root);
  for (const [name, value] of Object.entries(query)) {
    if (value != null && value !== '') address.searchParams.set(name, value);
  }
  return address.href;
}

// The reader's clock may be wrong; the server's agrees with the nodes'.
let clockOffsetMs = 0;

/** @returns {number} in Unix seconds */
export const serverNow = () => (Date.now() + clockOffsetMs) / 1000;

/**
 * Fails with the server's own explanation.
 * @param {string} path below /api/v1/
 * @param {Row} [query]
 * @returns {Promise<any>}
 */
export async function get(path, query) {
  const response = await fetch(url(`api/v1/${path}`, query), { cache: 'no-store' });
  const offset = Date.parse(response.headers.get('Date') || '') - Date.now();
  // The header is in whole seconds.
  clockOffsetMs = Math.abs(offset) > 3000 ? offset : 0;
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  throw new Error((body && body.error) || `the server answered ${response.status}`);
}

/** @returns {Row} the page's own query */
export const pageQuery = () => Object.fromEntries(new URLSearchParams(location.search));

/** @param {string} name as Slurm writes it @param {Row} job @returns {string} */
export const jobPage = (name, { cluster, run }) =>
  url(`jobs/${encodeURIComponent(name)}`, { cluster, run });
