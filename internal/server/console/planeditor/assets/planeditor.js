// Starts whichever of the section's pages this is.
import { each } from "../ui/page.js";

each("#new-plan", async (form) => (await import("./days.js")).startNew(form));
each("#run-plan", async (form) => (await import("./days.js")).startRun(form));
each("#plan-editor", async (root) => (await import("./editing.js")).start(root));
