// Uploads files with their progress, which fetch cannot report.

/**
 * Sends a file as a request's whole body. It rejects as call in page.js does, and with an AbortError if the signal stops it.
 * @param {string} url @param {Blob} file
 * @param {{progress?: (done: number) => void, signal?: AbortSignal, method?: string}} [options] done goes from 0 to 1
 * @returns {Promise<any>} the answer
 */
export function upload(url, file, { progress, signal, method = "PUT" } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "json";
    request.setRequestHeader("Accept", "application/json");
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.upload.onprogress = ({ loaded, total }) => progress?.(total ? loaded / total : 1);
    request.onloadend = () => {
      const { status, response } = request;
      if (status >= 200 && status < 300) resolve(response);
      else if (signal?.aborted) reject(signal.reason);
      else reject(Object.assign(new Error(response?.detail ?? document.getElementById("toasts").dataset.unreachable), response));
    };
    signal?.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}

/** @typedef {{path: string, file: File}} Dropped a file, and its path from what was dropped */

/**
 * Has an element take files and folders that are dropped on it. It has the class dropping while they are over it.
 * @param {HTMLElement} zone @param {(files: Dropped[]) => unknown} take
 */
export function onDrop(zone, take) {
  zone.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.add("dropping");
  });
  zone.addEventListener("dragleave", ({ relatedTarget }) => zone.contains(relatedTarget) || zone.classList.remove("dropping"));
  zone.addEventListener("drop", async (event) => {
    event.preventDefault();
    zone.classList.remove("dropping");
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    const found = await Promise.all(items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesIn(entry) : [{ path: item.getAsFile().name, file: item.getAsFile() }];
    }));
    take(found.flat());
  });
}

/** Leaves out hidden files, such as .DS_Store. @param {FileSystemEntry} entry @returns {Promise<Dropped[]>} */
async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [{ path: entry.fullPath.slice(1), file: await new Promise((resolve, reject) => entry.file(resolve, reject)) }];
  const [reader, found] = [entry.createReader(), []];
  for (;;) {
    const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (some.length === 0) return found;
    for (const inner of some) found.push(...(await filesIn(inner)));
  }
}
