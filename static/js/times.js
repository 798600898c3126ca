// Keeps relative times fresh, and gives each its exact time in the viewer's zone.
(() => {
  const UNITS = [["y", 365 * 86400], ["mo", 30 * 86400], ["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];
  const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });

  function span(seconds) {
    const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? ["s", 1];
    return Math.floor(Math.max(seconds, 0) / size) + unit;
  }

  const STYLES = {
    ago: (passed) => (passed < 60 ? "just now" : `${span(passed)} ago`),
    age: span,
    due: (passed) => (passed > -1 ? "now" : `in ${span(-passed)}`),
  };

  function refresh() {
    for (const time of document.querySelectorAll("time[data-style]")) {
      const moment = new Date(time.dateTime);
      const text = STYLES[time.dataset.style]((Date.now() - moment) / 1000);
      if (time.textContent !== text) time.textContent = text;
      if (!("local" in time.dataset)) {
        time.title = exact.format(moment);
        time.dataset.local = "";
      }
    }
  }

  refresh();
  setInterval(() => document.hidden || refresh(), 1000);
  document.addEventListener("morphed", refresh);
})();
