import { initActionDialog } from "./actions.js";
import { startLiveUpdates, refreshPage } from "./live_updates.js";

const timeZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const timeZoneCookie = `paystate_zone=${encodeURIComponent(timeZone)}`;
const hasTimeZoneChanged = !document.cookie.split("; ").includes(timeZoneCookie);
document.cookie = `${timeZoneCookie}; path=/console; max-age=31536000; samesite=lax`;

if ("streamUrl" in document.body.dataset) {
  startLiveUpdates(document.body.dataset.streamUrl);
  if (hasTimeZoneChanged) refreshPage();
}
initActionDialog();

document.addEventListener("keydown", (event) => {
  const searchInput = document.querySelector("#search");
  const isEditing = event.target.closest("input, textarea, select, dialog");
  if (event.key === "/" && searchInput && !isEditing && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    searchInput.focus();
    searchInput.select();
  }
});

// On small screens the navigation scrolls horizontally, so center the current link.
const currentLink = document.querySelector(".navigation [aria-current]");
if (currentLink) {
  const navigation = currentLink.parentElement;
  navigation.scrollLeft = currentLink.offsetLeft - (navigation.clientWidth - currentLink.offsetWidth) / 2;
}
