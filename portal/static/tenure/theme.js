// Light or dark: the system's, unless the switch says otherwise.
{
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    const chosen = localStorage.getItem("theme") ?? "";
    document.documentElement.dataset.bsTheme = chosen || (dark.matches ? "dark" : "light");
    for (const button of document.querySelectorAll("[data-theme]")) {
      button.setAttribute("aria-pressed", button.dataset.theme === chosen);
    }
  };
  apply();
  dark.addEventListener("change", apply);
  document.addEventListener("DOMContentLoaded", apply);
  document.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-theme]");
    if (button) {
      localStorage.setItem("theme", button.dataset.theme);
      apply();
    }
  });
}
