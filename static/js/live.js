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
    const isOpen = form.ariaBusy || form.closest("details[open]") || form.querySelector("details[open]");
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
    const skipsPolls = (node) => node.id === "toasts" || node.dataset?.keep !== undefined;
    const isKept = (node) => node.dataset?.keep === "always" || (isPoll(source) && skipsPolls(node));
    // A ticked row keeps the version that it had when it was ticked.
    const isTickKept = (name, node) => keepsSelection && (name === "checked" || (name === "value" && node.checked));
    // It also stays when it leaves the filter, so that an action can say what happened to it.
    const hasTick = (node) => keepsSelection && node.querySelector?.("[form=bulk]:checked") && isLeaving(node);
    const isLeaving = (node) => [...node.querySelectorAll("[form=bulk]:checked")].some((box) => !freshIds.has(box.id));
    const freshIds = new Set([...fresh.querySelectorAll("[form=bulk]")].map((box) => box.id));
    const typing = document.activeElement.matches("textarea") ? document.activeElement : null;
    const top = typing?.getBoundingClientRect().top;
    heldBack = held.length > 0;
    document.dispatchEvent(new Event("morphing"));
    Idiomorph.morph(page, fresh, {
      ignoreActiveValue: source.id === "filters",
      callbacks: {
        beforeNodeMorphed: (node) => !held.includes(node) && !isKept(node),
        beforeNodeRemoved: (node) => !held.some((form) => node.contains(form)) && !isKept(node) && !hasTick(node),
        beforeAttributeUpdated: (name, node) => !["open", "aria-disabled"].includes(name) && !isTickKept(name, node),
      },
    });
    // A row that is kept for its form may move, so the page follows the box that is being typed in.
    if (isPoll(source) && typing?.isConnected) scrollBy(0, typing.getBoundingClientRect().top - top);
    if (!isPoll(source)) page.querySelector(".menu .error")?.closest("details").setAttribute("open", "");
    document.dispatchEvent(new Event("morphed"));
    if (!isPoll(source)) page.querySelector("form .error")?.scrollIntoView({ block: "nearest" });
  }

  htmx.defineExtension("morph", {
    isInlineSwap: (style) => style === "morph",
    handleSwap(style, target, fragment) {
      const fresh = style === "morph" && fragment.querySelector("#page");
      if (fresh) morph(fresh);
      return style === "morph" && [page];
    },
  });

  let trouble = null; // This is the state of the connection, as the last poll found it.
  let isUnsent = false;
  let posts = 0;

  function showConnection() {
    const state = isUnsent && trouble !== "signed-out" ? "unsent" : trouble;
    for (const line of document.querySelectorAll("#connection p")) line.hidden = line.dataset.state !== state;
  }

  const isPost = (element) => element.matches("form[method=post]");

  htmx.on("htmx:confirm", (event) => isPoll(event.target) && (document.hidden || posts) && event.preventDefault());

  htmx.on("htmx:configRequest", ({ detail }) => {
    // With a fragment in the address, htmx would scroll to it after every update.
    detail.path = detail.path.split("#")[0];
    if (isPoll(detail.elt)) {
      // A form in use misses updates. Once none is in use, a version that never matches fetches the page again.
      source = detail.elt;
      detail.headers["X-Page-Version"] = heldBack && !formsInUse().length ? "behind" : page.dataset.version;
    } else if (detail.verb === "get") {
      for (const [name, value] of [...detail.formData]) if (value === "") detail.formData.delete(name);
    }
  });

  htmx.on("htmx:beforeSend", ({ detail }) => {
    const form = detail.requestConfig.elt;
    if (!isPost(form)) return;
    // The reply to a poll that is under way would be older than this form's.
    htmx.trigger(document.body, "htmx:abort");
    posts += 1;
    detail.xhr.addEventListener("loadend", () => {
      posts -= 1;
      form.ariaBusy = null;
      isUnsent = ![200, 403, 404, 422].includes(detail.xhr.status);
      showConnection();
    });
  });

  htmx.on("htmx:beforeSwap", ({ detail }) => {
    source = detail.requestConfig.elt;
    if (detail.xhr.status === 422) Object.assign(detail, { shouldSwap: true, isError: false });
    if (detail.xhr.status === 200 && isPost(source)) {
      document.dispatchEvent(new CustomEvent("saved", { detail: source.elements.once.value }));
      source.reset();
      for (const menu of [source.closest("details"), ...source.querySelectorAll("details")]) if (menu) menu.open = false;
    }
  });

  function report({ detail }) {
    trouble = { 401: "signed-out", 403: "gone", 404: "gone" }[detail.xhr.status] ?? "offline";
    showConnection();
  }
  for (const failure of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) htmx.on(failure, report);

  htmx.on("htmx:afterRequest", ({ detail }) => {
    if (!detail.successful) return;
    trouble = null;
    showConnection();
  });
})();
