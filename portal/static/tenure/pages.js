// The little that htmx and Bootstrap do not do: folding the tree, copying, and saying when a part failed to load.

// Rows are flat. Each carries its path of ids, and is hidden while any row above it is folded.
function hideFolded(table) {
  let folded = null;
  for (const row of table.rows) {
    row.hidden = folded !== null && row.dataset.path.startsWith(folded);
    if (!row.hidden) folded = row.querySelector("[aria-expanded=false]") ? row.dataset.path : null;
  }
}

function fold(button) {
  button.setAttribute("aria-expanded", button.getAttribute("aria-expanded") !== "true");
  hideFolded(button.closest("tbody"));
  if (button.matches("[hx-get]:not([data-fetched])")) {
    button.toggleAttribute("data-fetched", true);
    htmx.trigger(button, "unfold");
  }
}

document.addEventListener("htmx:afterRequest", ({ target, detail }) => {
  if (!target.matches("[data-fold]")) return;
  // A branch that did not come is folded again, so that the next press asks anew.
  if (!detail.successful) {
    target.removeAttribute("data-fetched");
    target.setAttribute("aria-expanded", false);
  }
  // It may have been folded while its rows were on their way.
  hideFolded(target.closest("tbody"));
});

async function copy(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  // There is no clipboard over plain HTTP, where the selection has to do.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(button.previousElementSibling.textContent);
  button.lastElementChild.textContent = "Copied";
  button.lastElementChild.classList.remove("visually-hidden");
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.matches("[data-fold]")) fold(button);
  if (button?.matches("[data-copy]")) copy(button);
});

document.addEventListener("htmx:beforeSwap", (event) => {
  // The session has ended: the answer is the sign-in page, which belongs in no table.
  if (new URL(event.detail.xhr.responseURL).pathname.startsWith("/accounts/")) {
    event.preventDefault();
    location.reload();
  }
});

document.addEventListener("htmx:afterSwap", ({ detail }) => {
  // A search in a tenant picker has changed what is chosen.
  if (detail.target.matches("select")) detail.target.dispatchEvent(new Event("input", { bubbles: true }));
});

document.addEventListener("htmx:afterSettle", ({ target }) => {
  // "Show more" has replaced itself, so the keyboard carries on from the first new row.
  if (document.activeElement === document.body && target.matches("tr")) target.querySelector("a")?.focus();
});

for (const name of ["htmx:responseError", "htmx:sendError"]) {
  document.addEventListener(name, () => (document.getElementById("offline").hidden = false));
}
