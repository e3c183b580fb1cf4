// Copies a suggested pass.
import { each, toast } from "../ui/page.js";

each("[data-copy]", (button) => {
  button.hidden = !navigator.clipboard; // a page has none over plain HTTP
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.dataset.copy);
    toast(button.dataset.copied);
  });
});
