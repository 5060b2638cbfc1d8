// On the pages about nodes: ticking them all, taking the next free slot, and a handover's countdown.

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-tick-all]")) return;
  for (const box of target.form.querySelectorAll("[name=node]")) box.checked = target.checked;
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-starts]");
  if (!button) return;
  button.form.starts_at.value = button.dataset.starts;
  button.form.ends_at.value = button.dataset.ends;
});

// The server gives the seconds that are left, so a wrong clock on this computer does not matter.
const deadlines = new WeakMap();

function countDown() {
  for (const clock of document.querySelectorAll("[data-seconds]")) {
    if (!deadlines.has(clock)) deadlines.set(clock, performance.now() + clock.dataset.seconds * 1000);
    const left = Math.max(0, Math.round((deadlines.get(clock) - performance.now()) / 1000));
    const days = Math.floor(left / 86400);
    clock.textContent = (days ? `${days} d ` : "") + new Date(left * 1000).toISOString().slice(11, 19);
  }
}

countDown();
setInterval(countDown, 250);
document.addEventListener("htmx:afterSwap", countDown);
