// Fetches a diff's colours and its larger files as they come into view, and says when the diff is out of date.
(() => {
  const diff = document.getElementById("diff");
  const MAX_PARTS = 10;
  const MAX_LINES = 1500;
  const wanted = new Set(); // These are parts that have no colours, and links to lines that are not loaded.
  let isFetching = false;

  const nameOf = (element) => `${element.closest(".file").dataset.number}-${element.dataset.start}`;

  function showOutdated() {
    document.getElementById("outdated").hidden = false;
    document.documentElement.classList.add("outdated");
  }

  function nextBatch() {
    const batch = [];
    let lines = 0;
    for (const element of wanted) {
      if (batch.length === MAX_PARTS || lines >= MAX_LINES) break;
      batch.push(element);
      lines += element.matches(".part") ? element.querySelectorAll("code").length : MAX_LINES / 2;
    }
    return batch;
  }

  function fill(element, { html, rest }) {
    const holder = Object.assign(document.createElement("template"), { innerHTML: html });
    if (element.matches(".part")) {
      // Only the code is replaced, so that comments between the lines stay.
      const fresh = holder.content.querySelectorAll("code");
      element.querySelectorAll("code").forEach((code, at) => code.replaceWith(fresh[at]));
      return element.classList.remove("uncoloured");
    }
    element.closest(".file").querySelector(".lines").append(holder.content);
    element.href = element.href.replace(/(part=\d+-)\d+/, `$1${rest}`);
    element.dataset.start = rest;
    element.textContent = "Show more lines";
    if (rest === null) element.remove();
    diff.dispatchEvent(new Event("loaded"));
  }

  async function fetchWanted() {
    if (isFetching || !wanted.size) return;
    isFetching = true;
    const batch = nextBatch();
    const query = new URLSearchParams([["version", diff.dataset.diff], ...batch.map((one) => ["part", nameOf(one)])]);
    try {
      const reply = await fetch(`${diff.dataset.lines}?${query}`);
      if (reply.status === 409) showOutdated();
      const parts = await reply.json();
      for (const element of batch) if (parts[nameOf(element)]) fill(element, parts[nameOf(element)]);
    } catch {
      for (const link of batch) if (link.matches(".rest")) link.textContent = "The lines did not load. Try again";
    }
    for (const element of batch) {
      wanted.delete(element);
      element.ariaBusy = null;
      nearView.unobserve(element);
    }
    isFetching = false;
    fetchWanted();
  }

  const nearView = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) wanted[isIntersecting ? "add" : "delete"](target);
    fetchWanted();
  }, { rootMargin: "1500px" });
  // Only a file's first lines load by themselves. Otherwise nobody could scroll past a huge file.
  for (const element of diff.querySelectorAll(".uncoloured, .rest[data-start='0']")) nearView.observe(element);

  diff.addEventListener("click", (event) => {
    const link = event.target.closest(".rest");
    if (!link) return;
    event.preventDefault();
    link.ariaBusy = "true";
    wanted.add(link);
    fetchWanted();
  });

  document.addEventListener("morphed", () => {
    if (document.getElementById("task-changes").dataset.diff === diff.dataset.diff) return;
    if (diff.querySelector(".file")) showOutdated();
    else location.reload();
  });
})();
