// Keeps a click from doing what the person did not mean: a form is sent once, and a control that has just moved waits.
(() => {
  const CONTROL = "button, summary, a, input:is([type=checkbox], [type=submit])";
  const SETTLE_MS = 600;
  const RETRY_MS = 3000;
  let pointer, lastClicked;

  const identity = (control) => control && [control.form?.id, control.id, control.value?.split(".")[0], control.textContent.trim()].join();
  const underPointer = () => pointer && document.elementFromPoint(...pointer)?.closest(CONTROL);

  function stop(event) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  for (const type of ["pointermove", "pointerdown"]) {
    addEventListener(type, (event) => (pointer = [event.clientX, event.clientY]), true);
  }

  // A key press has no `detail`. The second click of a double click counts only on the control that got the first.
  addEventListener("click", (event) => {
    if (!event.detail) return;
    const control = event.target.closest?.(CONTROL);
    const isStray = event.detail > 1 && identity(control) !== lastClicked && !control?.matches("[type=checkbox]");
    if (control && (isStray || control.ariaDisabled === "true")) stop(event);
    else lastClicked = identity(control);
  }, true);

  let before;
  document.addEventListener("morphing", () => (before = identity(underPointer())));
  document.addEventListener("morphed", () => {
    const control = underPointer();
    if (!control || identity(control) === before) return;
    control.ariaDisabled = "true";
    setTimeout(() => (control.ariaDisabled = null), SETTLE_MS);
  });

  addEventListener("submit", (event) => {
    const form = event.target;
    if (form.getAttribute("method") !== "post") return;
    if (form.ariaBusy) return stop(event);
    form.ariaBusy = "true";
    form.toggleAttribute("data-sent", true);
    // The browser says nothing when a plain form fails or only downloads. Sending it again is safe.
    if (!form.hasAttribute("hx-post")) setTimeout(() => (form.ariaBusy = null), form.id === "import" ? 0 : RETRY_MS);
    // The page may hold a CSRF token from before the last sign-in.
    const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/);
    if (token) for (const field of form.querySelectorAll("[name=csrfmiddlewaretoken]")) field.value = token[1];
  }, true);

  addEventListener("pageshow", () => {
    for (const form of document.querySelectorAll("form[aria-busy]")) form.ariaBusy = null;
    for (const form of document.querySelectorAll("form[data-sent]")) form.removeAttribute("data-sent");
  });
})();
