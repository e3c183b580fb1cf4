// Takes the secret from the demo's link, and signs in with it.
import { submit } from "../ui/forms.js";

function enter() {
  const form = document.querySelector("[data-way-in]");
  form.elements.secret.value = location.hash.slice(1);
  if (!form.elements.secret.value) return;
  history.replaceState(null, "", location.pathname);
  submit(form);
}

addEventListener("hashchange", () => location.hash !== "#main" && enter());
if (location.hash !== "#main") enter();
