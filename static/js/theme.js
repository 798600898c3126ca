// This runs before the first paint, so that the wrong theme never flashes. The admin shares the stored choice.
document.documentElement.classList.add("js");
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "auto";

document.addEventListener("click", (event) => {
  if (!event.target.closest("[data-switch-theme]")) return;
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (dataset.theme === "auto" ? system : dataset.theme) === "dark" ? "light" : "dark";
  dataset.theme = next === system ? "auto" : next;
  localStorage.setItem("theme", dataset.theme);
});
