// Shortcuts for menus and forms. Every menu and form also works without this script.
(() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const on = (type, selector, handle) =>
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) handle(element, event);
    }, true);

  // Menus
  document.addEventListener("click", (event) => {
    for (const menu of all(".menu[open]")) if (!menu.contains(event.target)) menu.open = false;
  });

  on("click", ".menu > summary", (summary, event) => {
    event.preventDefault();
    const menu = summary.parentElement;
    menu.open = !menu.open;
    if (!menu.open) return;
    const panel = menu.querySelector(".panel");
    panel.classList.remove("moved");
    panel.classList.toggle("moved", panel.getBoundingClientRect().right > innerWidth);
    panel.querySelector("select, textarea, input:not([type]), [type=text], [type=date]")?.focus({ preventScroll: true });
    panel.scrollIntoView({ block: "nearest" });
  });

  on("keydown", ".menu[open]", (menu, event) => {
    if (event.key === "Escape") {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const items = all(".options :is(a, button, [type=checkbox])", menu).filter((item) => item.offsetParent);
    if (step && items.length) {
      event.preventDefault();
      items.at((Math.max(items.indexOf(event.target), Math.min(-step, 0)) + step) % items.length).focus();
    }
  });

  const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("đ", "d");
  const choices = (box) => all(":scope > :is(button, label)", box.parentElement);
  on("input", "[data-narrow]", (box) => {
    for (const choice of choices(box)) choice.hidden = !fold(choice.textContent.trim()).includes(fold(box.value));
  });
  on("change", "[data-narrow]", (box, event) => event.stopPropagation());
  on("keydown", "[data-narrow]", (box, event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    if (box.value) choices(box).find((choice) => !choice.hidden)?.click();
  });
  on("click", ".options [type=radio]", (radio, event) => {
    // Arrow keys also fire a click, but with no pointer position, and they must leave the menu open.
    if (event.clientX) radio.closest(".menu").open = false;
  });

  // Forms
  on("keydown", "textarea", (box, event) => {
    const plainEnterSends = "enterSends" in box.dataset && !event.shiftKey;
    // An input method uses Enter to confirm what it is composing, so that Enter must not send the form.
    if (event.key !== "Enter" || event.isComposing || !(plainEnterSends || event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    (box.closest(".panel") ?? box.form)?.querySelector("footer button")?.click();
  });
  on("input", "#search", (box) => box.form.dispatchEvent(new Event("typed")));
  // Leaving the box would search again, and so clear the tick that the same click has just made.
  on("change", "#search", (box, event) => event.stopPropagation());
  on("click", "[data-dismiss]", (button, event) => {
    event.preventDefault();
    button.closest(".toast").remove();
  });
  on("click", "[data-copy]", async (button) => {
    const box = button.previousElementSibling;
    box.select();
    // Browsers offer no clipboard over plain HTTP. The text stays selected, so it can be copied by hand.
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(box.value);
    button.textContent = "Copied";
  });

  on("click", "[data-add]", (button) => {
    const box = button.form.elements[button.dataset.to];
    // A pattern with a star is shown in quotes once it has been saved.
    const present = box.value.replace(/['"]/g, "").split(/\s+/);
    box.value = [box.value.trim(), ...button.dataset.add.split(" ").filter((word) => !present.includes(word))].join(" ").trim();
    box.dispatchEvent(new Event("input", { bubbles: true }));
  });

  function showChosenParts() {
    for (const part of all("[data-shown-by]")) {
      part.hidden = part.form.elements[part.dataset.shownBy].value !== part.dataset.shownFor;
    }
  }
  on("change", "select", showChosenParts);
  showChosenParts();

  for (const select of all("[data-local-zone]")) {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    if (select.value === "UTC" && [...select.options].some((option) => option.value === zone)) select.value = zone;
  }

  // Selecting rows for a bulk action
  const boxes = () => all("[form=bulk][name=target]");
  let lastPicked;

  function countSelection() {
    const output = document.getElementById("selected");
    const count = document.querySelector("[data-count]:checked")?.dataset.count ?? boxes().filter((box) => box.checked).length;
    if (output) output.textContent = `${count} selected`;
  }
  on("change", "[data-select-all]", (box) => {
    for (const other of all("[data-select-all]")) other.checked &&= other === box;
    for (const row of boxes()) row.checked = box.checked;
    countSelection();
  });
  on("click", "[form=bulk][name=target]", (box, event) => {
    const ends = [boxes().indexOf(lastPicked), boxes().indexOf(box)].sort((a, b) => a - b);
    if (event.shiftKey && ends[0] >= 0) for (const row of boxes().slice(ends[0], ends[1] + 1)) row.checked = box.checked;
    for (const whole of all("[data-select-all]")) whole.checked = false;
    lastPicked = box;
    countSelection();
  });
  // Enter on a checkbox would press the form's first button, which reassigns.
  on("keydown", "[form=bulk], #bulk [type=checkbox]", (box, event) => event.key === "Enter" && event.preventDefault());
  document.addEventListener("morphed", countSelection);
  countSelection();

  // One-key shortcuts
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog")) return;
    const target = all("[data-key]").find((element) => element.dataset.key === event.key);
    // In a form page, a stray key must not navigate away from a draft.
    if (!target || document.querySelector("form.sheet") || all("textarea").some((box) => box.value)) return;
    event.preventDefault();
    target.matches("a") ? target.click() : target.focus();
  });

  // A link can point to a comment or question that is too old to be shown, so load the whole history to reach it.
  const earlier = document.getElementById("earlier");
  if (earlier && /^#(comment|question)-/.test(location.hash) && !document.getElementById(location.hash.slice(1))) {
    location.replace(earlier.href + location.hash);
  }
})();
