// Comments on the lines of a diff. They are held as JSON in one field of the review form, so drafts.js keeps them.
(() => {
  const diff = document.getElementById("diff");
  const byId = (id) => document.getElementById(id);
  const commit = byId("commit-shown")?.value;
  if (!commit) return;
  const LINE = ".lines p:is([data-old], [data-new])";
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const keyOf = ({ path, side, line }) => `${side} ${line} ${path}`;
  const pathOf = (file) => JSON.parse(file.dataset.path);
  const read = () => JSON.parse(byId("line-comments")?.value || "[]");
  const boxes = new Map();

  function type(field, text) {
    field.value = text;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function write(remarks) {
    remarks.sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line);
    type(byId("line-comments"), remarks.length ? JSON.stringify(remarks) : "");
    showCount();
  }

  function showCount() {
    const count = read().length;
    byId("line-comment-count").textContent = count ? `${count} line comment${count > 1 ? "s" : ""}` : "";
  }

  function placeOf(row) {
    const side = row.dataset.new ? "new" : "old";
    return { path: pathOf(row.closest(".file")), side, line: Number(row.dataset[side]) };
  }

  function focusLine(row) {
    if (!row.hasAttribute("tabindex")) row.tabIndex = -1;
    row.focus();
  }

  function remove(key) {
    boxes.get(key).parentElement.remove();
    boxes.delete(key);
  }

  function boxAt(row) {
    const place = placeOf(row);
    const key = keyOf(place);
    if (boxes.has(key)) return boxes.get(key);
    const label = `Comment on ${place.side === "old" ? "removed " : ""}line ${place.line}`;
    const box = make("textarea", { rows: 2, ariaLabel: label, placeholder: label });
    const discard = make("button", { type: "button", className: "button quiet small", textContent: "Discard" });
    const remark = make("div", { className: "remark" });
    const save = (body) => {
      const others = read().filter((other) => keyOf(other) !== key);
      write(body.trim() ? [...others, { ...place, body, commit, quote: row.textContent.slice(0, 200) }] : others);
    };
    box.addEventListener("input", () => save(box.value));
    box.addEventListener("keydown", (event) => event.key === "Escape" && (focusLine(row), box.value || remove(key)));
    discard.addEventListener("click", () => (save(""), remove(key)));
    remark.append(box, make("small", { textContent: "It is sent with your review." }), discard);
    row.after(remark);
    boxes.set(key, box);
    return box;
  }

  function open(row) {
    const box = boxAt(row);
    for (const [key, other] of boxes) if (other !== box && !other.value) remove(key);
    box.focus();
  }

  // The lines of an earlier commit may have moved, so what was written on them joins the general comment.
  function keepOutdated() {
    const outdated = read().filter((remark) => remark.commit !== commit);
    if (!outdated.length) return;
    const quoted = ({ path, line, quote, body, commit: old }) =>
      `\`${path}\`, line ${line} at ${old.slice(0, 10)}:\n\`\`\`\n${quote.replaceAll("``", "` ` ")}\n\`\`\`\n${body}`;
    type(byId("review-comment"), [byId("review-comment").value, ...outdated.map(quoted)].filter(Boolean).join("\n\n"));
    write(read().filter((remark) => remark.commit === commit));
  }

  // Shows the comments that the field holds, and drops the boxes of those that have been sent.
  function show() {
    if (!byId("line-comments")) return;
    const remarks = new Map(read().map((remark) => [keyOf(remark), remark]));
    const files = new Map([...diff.querySelectorAll(".file")].map((file) => [pathOf(file), file]));
    for (const [key, box] of boxes) if (box.value.trim() && !remarks.has(key)) remove(key);
    for (const [key, { path, side, line, body }] of remarks) {
      const row = !boxes.has(key) && files.get(path)?.querySelector(`p[data-${side}="${line}"]`);
      if (row) boxAt(row).value = body;
    }
    // Tab reaches the first line of each file, and the arrow keys go on from there.
    for (const file of files.values()) file.querySelector(LINE)?.setAttribute("tabindex", 0);
    showCount();
  }

  diff.addEventListener("click", ({ target }) => {
    const row = target.closest(LINE);
    if (row && getSelection().isCollapsed) open(row);
  });

  diff.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!event.target.matches(LINE) || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (!step) return open(event.target);
    const rows = [...event.target.closest(".file").querySelectorAll(LINE)];
    const next = rows[rows.indexOf(event.target) + step];
    if (next) focusLine(next);
  });

  diff.classList.add("commentable");
  diff.addEventListener("loaded", show);
  document.addEventListener("morphed", show);
  keepOutdated();
  show();
})();
