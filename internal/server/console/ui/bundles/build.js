// Writes ../third_party from the pinned packages. Its output is committed, so that go build needs no Node.
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const out = "../third_party";
const read = (path) => readFileSync(path, "utf8");

const { metafile } = await build({
  entryPoints: ["chart.js", "editor.js", "graph.js", "htmx.js"],
  outdir: out, bundle: true, minify: true, format: "esm", metafile: true, logLevel: "error",
});

const symbols = read("icons.txt").trim().split("\n").map((name) => {
  const shapes = read(`node_modules/lucide-static/icons/${name}.svg`).match(/<svg[^>]*>(.*)<\/svg>/s)[1];
  return `<symbol id="${name}" viewBox="0 0 24 24">${shapes.replace(/\s+/g, " ").trim()}</symbol>\n`;
});
writeFileSync(`${out}/icons.svg`, `<svg xmlns="http://www.w3.org/2000/svg">\n${symbols.join("")}</svg>\n`);

const bundled = Object.keys(metafile.inputs).flatMap((path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
// The icons are copied above, and cytoscape-dagre comes with dagre inside it.
const unseen = ["lucide-static", "@dagrejs/dagre", "@dagrejs/graphlib"].map((name) => `node_modules/${name}`);
const notices = [...new Set([...bundled, ...unseen])].sort().map((folder) => {
  const { name, version } = JSON.parse(read(`${folder}/package.json`));
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  return `==== ${name} ${version}\n\n${read(`${folder}/${licence}`).trim()}\n`;
});
writeFileSync(`${out}/LICENSES.txt`, notices.join("\n"));
