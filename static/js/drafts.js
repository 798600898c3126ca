// Keeps what a person has typed, in this tab, until it is saved or discarded.
// In an edit form, a draft also keeps the version that each field was typed over, because it hides any newer value.
(() => {
  const NOT_TYPED = "[type=hidden], [type=password], [type=file], [type=color], [data-private], [name=target], [name=ticked], [name=select_across], .action-select";
  const once = (form) => form?.querySelector("[name=once]");
  const keyOf = (form) => `draft ${once(form).dataset.user} ${location.pathname} ${form.getAttribute("id") ?? ""}`;
  const read = (key) => JSON.parse(sessionStorage.getItem(key)) ?? { fields: {} };
  const named = (form, name) => [...form.elements].filter((field) => field.name === name);
  const isTick = (field) => field.matches("[type=checkbox], [type=radio]");
  const valuesOf = (fields) => fields.filter((field) => !isTick(field) || field.checked).map((field) => field.value);
  const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
  const draftKeys = () => Object.keys(sessionStorage).filter((key) => key.startsWith("draft "));

  function write(key, draft) {
    if (Object.keys(draft.fields).length) sessionStorage.setItem(key, JSON.stringify(draft));
    else sessionStorage.removeItem(key);
  }

  function isDefault(field) {
    if (field.matches("select")) return field.selectedIndex === Math.max([...field.options].findIndex((o) => o.defaultSelected), 0);
    return isTick(field) ? field.checked === field.defaultChecked : field.value === field.defaultValue;
  }

  function remember({ target: field }) {
    if (!once(field.form) || !field.name || field.matches(NOT_TYPED)) return;
    const [key, fields] = [keyOf(field.form), named(field.form, field.name)];
    const draft = read(key);
    const seen = named(field.form, `seen-${field.name}`)[0]?.value;
    if (fields.every(isDefault)) delete draft.fields[field.name];
    else draft.fields[field.name] = { ...draft.fields[field.name], values: valuesOf(fields), seen };
    write(key, draft);
  }

  // Returns how many fields were filled in, and how many are not on this page of a list.
  function restore(form) {
    const draft = read(keyOf(form));
    const counts = { restored: 0, elsewhere: 0 };
    for (const [name, entry] of Object.entries(draft.fields)) {
      const [fields, [seen]] = [named(form, name), named(form, `seen-${name}`)];
      const isGone = fields[0]?.options && ![...fields[0].options].some((option) => option.value === entry.values[0]);
      if (isGone) delete draft.fields[name];
      else if (!fields.length) counts.elsewhere += 1;
      else if (same(valuesOf(fields), entry.values)) entry.seen = seen?.value; // A refusal has shown the newer value.
      else {
        counts.restored += 1;
        for (const field of fields) {
          if (isTick(field)) field.checked = entry.values.includes(field.value);
          else field.value = entry.values[0];
          for (let fold = field.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
        }
        if (seen) seen.value = entry.seen;
      }
    }
    // If the reply was lost, the same token makes the next try return the first result.
    if (draft.once) once(form).value = draft.once;
    write(keyOf(form), draft);
    return counts;
  }

  // Drops what has been saved, and keeps what was typed after it was sent.
  function forgetSaved(token) {
    for (const key of draftKeys()) {
      const draft = read(key);
      if (draft.once !== token) continue;
      for (const [name, entry] of Object.entries(draft.fields)) {
        const [sent, now] = [entry.sent, entry.values];
        delete entry.sent;
        if (same(sent, now)) delete draft.fields[name];
        else if (name === "comment" && sent && now[0].startsWith(sent[0])) now[0] = now[0].slice(sent[0].length).trimStart();
      }
      write(key, { fields: draft.fields });
    }
  }

  function discard(form) {
    sessionStorage.removeItem(keyOf(form));
  }

  function announce(form, { restored, elsewhere }) {
    const note = Object.assign(document.createElement("p"), { className: "draft-note", role: "status" });
    const button = Object.assign(document.createElement("button"), { type: "button", className: "button small" });
    const others = elsewhere ? `${elsewhere} unsaved ${elsewhere > 1 ? "edits are" : "edit is"} not on this page. Go back to save.` : "";
    button.textContent = "Discard all";
    button.addEventListener("click", () => (discard(form), location.replace(location.pathname + location.search)));
    note.append(`${restored ? "Your unsaved changes are back. " : ""}${others}`, button);
    form.prepend(note);
  }

  const forms = () => [...document.forms].filter(once);
  for (const type of ["input", "change"]) document.addEventListener(type, remember, true);

  addEventListener("submit", ({ target: form, submitter }) => {
    if (form.getAttribute("id") === "logout-form") draftKeys().forEach((key) => sessionStorage.removeItem(key));
    // A button above an admin list sends the list's form, but saves none of its edits.
    if (!once(form) || submitter?.name === "action") return;
    const draft = { ...read(keyOf(form)), once: once(form).value };
    for (const [name, entry] of Object.entries(draft.fields)) if (named(form, name).length) entry.sent = entry.values;
    write(keyOf(form), draft);
  }, true);

  document.addEventListener("click", ({ target }) => {
    const form = target.closest?.("[data-discard]")?.closest("form");
    if (once(form)) discard(form);
  });

  document.addEventListener("saved", ({ detail }) => forgetSaved(detail));
  document.addEventListener("morphed", () => forms().forEach(restore));

  const forgetLastSaved = () => forgetSaved(document.cookie.match(/(?:^|; )form_done=(\w+)/)?.[1] ?? "none");
  addEventListener("pageshow", forgetLastSaved);
  forgetLastSaved();
  for (const form of forms()) {
    // On a slow network, typing can start before this script does.
    for (const field of form.elements) if (field.matches("input, select, textarea") && !isDefault(field)) remember({ target: field });
    const counts = restore(form);
    if (!form.hasAttribute("hx-post") && (counts.restored || counts.elsewhere)) announce(form, counts);
  }
})();
