// Shows what a test of a connection found, and the notes that come with a change.
import { each, toast } from "../ui/page.js";

each("form[data-trial]", (form) => {
  const show = (text, tone) => Object.assign(document.getElementById(form.dataset.trial), { textContent: text, className: `toned ${tone}` });
  form.addEventListener("submit", () => show(form.dataset.trying, "plain"));
  form.addEventListener("tieout:problem", () => show("", "plain"));
  form.addEventListener("tieout:done", ({ detail }) => {
    if (detail.works) show(detail.signed_in ? form.dataset.signedIn : form.dataset.answers, "good");
    else show(detail.problem, "bad");
  });
});

document.addEventListener("tieout:done", ({ detail }) => detail?.notes?.forEach((note) => toast(note, "warn")));
