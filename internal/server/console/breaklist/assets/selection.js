// The breaks that are ticked. They outlive paging and filtering, within one tab and one workspace.

export const most = 1000;

/** @typedef {{ seen: string, name: string }} Ticked  `seen` is ID@version */

/** @param {string} seen @returns {string} */
export const idOf = (seen) => seen.split("@")[0];

export class Selection {
  /** @param {string} home the address of the workspace's list */
  constructor(home) {
    this.key = `selection ${home}`;
    /** @type {Map<string, Ticked>} */
    this.ticked = new Map(JSON.parse(sessionStorage.getItem(this.key) ?? "[]"));
    /** It stands for all that meet the page's filter, and so does not outlive the page. */
    this.all = false;
  }

  get isEmpty() {
    return !this.all && this.ticked.size === 0;
  }

  /** @param {HTMLElement} row @param {boolean} on @returns {boolean} false if there is no room */
  set(row, on) {
    const { break: seen, name } = row.dataset;
    if (on && this.ticked.size >= most && !this.ticked.has(idOf(seen))) return false;
    if (on) this.ticked.set(idOf(seen), { seen, name });
    else this.ticked.delete(idOf(seen));
    return true;
  }

  clear() {
    this.ticked.clear();
    this.all = false;
  }

  save() {
    sessionStorage.setItem(this.key, JSON.stringify([...this.ticked]));
  }
}
