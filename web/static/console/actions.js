import { refreshPage } from "./live_updates.js";
import { fetchPage } from "./fetch_page.js";

const TOAST_DURATION_MS = 8000;
const dialog = document.querySelector("dialog");
const toast = document.querySelector("#toast");
let toastTimer;

/** Opens action pages in a modal dialog, which live updates do not modify. */
export function initActionDialog() {
  if (!dialog) return;
  if (toast.textContent) showToast(toast.textContent);

  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[data-action], dialog a[data-close]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if ("close" in link.dataset) return dialog.close();
    try {
      const { page, isSignedOut } = await fetchPage(link.href);
      if (isSignedOut) location.reload();
      else if (!dialog.open) showDialog(page);
    } catch {
      showToast("Paystate is unreachable. Try again shortly.");
    }
  });

  dialog.addEventListener("submit", async (event) => {
    event.preventDefault();
    const form = event.target;
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    try {
      const body = new URLSearchParams(new FormData(form, event.submitter));
      const { page, response, isSignedOut } = await fetchPage(form.action, { method: "POST", body });
      if (isSignedOut) return showFormError(form, "You are signed out. Nothing was changed. Reload the page.");
      if (response.redirected) {
        dialog.close();
        showToast(page.querySelector("#toast").textContent);
        refreshPage();
      } else if (response.status >= 500) {
        throw new Error(`Unknown outcome: HTTP status ${response.status}`);
      } else {
        showDialog(page);
      }
    } catch {
      showFormError(form, "No response was received, so the result is unknown. It is safe to submit again.");
    } finally {
      form.ariaBusy = "false";
    }
  });

  // The second click of a double click on Review would otherwise hit the confirmation button.
  dialog.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
  });
}

function showDialog(page) {
  dialog.replaceChildren(page.querySelector(".form-card"));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("[autofocus]")?.focus();
}

function showFormError(form, message) {
  const notice = form.querySelector("[role=alert]");
  notice.textContent = message;
  notice.hidden = false;
}

function showToast(message) {
  toast.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), TOAST_DURATION_MS);
}
