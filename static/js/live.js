// Follows changes by morphing the page in place. A form that is in use is left exactly as it is.
(() => {
  const page = document.getElementById("page");
  const isPoll = (element) => element.id === "poll";
  let source = document.body; // This element sent the request whose reply is being swapped in.
  let heldBack = false;

  function isEdited(field) {
    if (field.matches("select")) return [...field.options].some((o, i) => i && o.selected !== o.defaultSelected);
    if (field.matches("[type=checkbox], [type=radio]")) return field.checked !== field.defaultChecked;
    return field.matches("input, textarea") && field.value !== field.defaultValue;
  }

  // A refused form comes back with the typed text as its default value and looks unedited, so any text counts as use.
  function isInUse(form) {
    const hasText = (field) => field.matches("textarea") && field.value;
    const hasCursor = (field) => field === document.activeElement && field.matches("textarea, select, input");
    const isOpen = form.closest("details[open]") || form.querySelector("details[open]");
    return Boolean(isOpen) || [...form.elements].some((field) => isEdited(field) || hasText(field) || hasCursor(field));
  }

  function formsInUse() {
    const forms = [...page.querySelectorAll("form[id]")];
    // Changing the filters changes the rows, so the bulk form is not kept and its selection is cleared.
    const others = forms.filter((form) => form !== source && !(source.id === "filters" && form.id === "bulk"));
    return others.filter(isInUse);
  }

  function morph(fresh) {
    const held = formsInUse();
    const keepsSelection = held.some((form) => form.id === "bulk");
    const isKept = (node) => isPoll(source) && (node.id === "toasts" || node.dataset?.keep !== undefined);
    heldBack = held.length > 0;
    Idiomorph.morph(page, fresh, {
      ignoreActiveValue: source.id === "filters",
      callbacks: {
        beforeNodeMorphed: (node) => !held.includes(node) && !isKept(node),
        beforeNodeRemoved: (node) => !held.some((form) => node.contains(form)) && !isKept(node),
        beforeAttributeUpdated: (name, node) => name !== "open" && !(name === "checked" && keepsSelection),
      },
    });
    document.dispatchEvent(new Event("morphed"));
  }

  htmx.defineExtension("morph", {
    isInlineSwap: (style) => style === "morph",
    handleSwap(style, target, fragment) {
      const fresh = style === "morph" && fragment.querySelector("#page");
      if (fresh) morph(fresh);
      return style === "morph" && [page];
    },
  });

  function showConnection(state) {
    for (const line of document.querySelectorAll("#connection p")) line.hidden = line.dataset.state !== state;
  }

  htmx.on("htmx:confirm", (event) => isPoll(event.target) && document.hidden && event.preventDefault());

  htmx.on("htmx:configRequest", ({ detail }) => {
    if (isPoll(detail.elt)) {
      // A form in use misses updates. Once none is in use, a version that never matches fetches the page again.
      source = detail.elt;
      detail.headers["X-Page-Version"] = heldBack && !formsInUse().length ? "behind" : page.dataset.version;
    } else if (detail.verb === "get") {
      for (const [name, value] of [...detail.formData]) if (value === "") detail.formData.delete(name);
    } else {
      // A form that missed updates may hold a CSRF token from before the last sign-in, so send the cookie's token.
      const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/);
      if (token) detail.formData.set("csrfmiddlewaretoken", token[1]);
    }
  });

  htmx.on("htmx:beforeSwap", ({ detail }) => {
    source = detail.requestConfig.elt;
    if (detail.xhr.status === 422) Object.assign(detail, { shouldSwap: true, isError: false });
    if (detail.xhr.status === 200 && source.matches("form[method=post]")) {
      source.reset();
      for (const menu of [source.closest("details"), ...source.querySelectorAll("details")]) if (menu) menu.open = false;
    }
  });

  function report({ detail }) {
    const state = detail.xhr.status === 401 ? "signed-out" : isPoll(detail.elt) ? "offline" : "unsent";
    showConnection(state);
  }
  for (const failure of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) htmx.on(failure, report);

  htmx.on("htmx:afterRequest", ({ detail }) => {
    const isUnsent = !document.querySelector("[data-state=unsent]").hidden;
    if (detail.successful && !(isUnsent && isPoll(detail.elt))) showConnection(null);
  });
})();
