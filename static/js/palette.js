// Ctrl-K opens a search box that jumps to a task, agent, goal or page.
(() => {
  const dialog = document.getElementById("palette");
  const box = dialog.querySelector("input");
  const links = () => [...dialog.querySelectorAll("#results a")];
  const current = () => dialog.querySelector(".current");
  let shownFor = null;
  let goWhenShown = false;

  function open(event) {
    event.preventDefault();
    if (dialog.open) return dialog.close();
    box.value = "";
    dialog.showModal();
    box.dispatchEvent(new Event("opened"));
  }

  function mark(link) {
    current()?.classList.remove("current");
    link?.classList.add("current");
    link?.scrollIntoView({ block: "nearest" });
  }

  document.addEventListener("keydown", (event) => (event.ctrlKey || event.metaKey) && event.key === "k" && open(event));
  document.addEventListener("click", (event) => event.target.closest("[data-palette]") && open(event));
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());

  dialog.addEventListener("htmx:afterSwap", ({ detail }) => {
    shownFor = detail.requestConfig.formData.get("q") ?? "";
    mark(links()[0]);
    if (goWhenShown && shownFor === box.value) go();
  });

  // Enter may be pressed before the results for the typed text arrive. The jump then waits for them.
  function go() {
    goWhenShown = shownFor !== box.value;
    if (!goWhenShown) current()?.click();
  }

  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter" || event.key === "Escape")) return;
    event.preventDefault();
    if (step) mark(links().at((links().indexOf(current()) + step) % links().length));
    else if (event.key === "Enter") go();
    else dialog.close();
  });
})();
