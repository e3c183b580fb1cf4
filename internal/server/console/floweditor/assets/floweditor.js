// Only the editor's page needs a script.
const root = document.getElementById("editor");
if (root) import("./editor.js");
