// Small improvements to the admin. Every admin page also works without this script.

for (const time of document.querySelectorAll("time[datetime]")) {
  time.title = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "full", timeStyle: "long" });
}

document.getElementById("searchbar")?.setAttribute("placeholder", "Search");

const currentTab = document.querySelector(".sections .tabs [aria-current]");
currentTab?.parentElement.scrollTo(currentTab.offsetLeft - 120, 0);

const list = document.getElementById("changelist-form");

list?.addEventListener("change", ({ target }) => {
  if (target.matches("#result_list select")) {
    target.classList.toggle("is-edited", !target.selectedOptions[0].defaultSelected);
  }
});

list?.addEventListener("submit", (event) => {
  const dropsEdits = event.submitter?.name === "action" && list.querySelector(".is-edited");
  if (dropsEdits && !confirm("Your edits in the list are not saved yet. Go on without them?")) event.preventDefault();
});

// Select2 names its box after the chosen value, which leaves an empty one nameless.
function nameAutocompletes() {
  for (const select of document.querySelectorAll("select.admin-autocomplete")) {
    const [label] = select.labels;
    label.id ||= `${select.id}_label`;
    for (const part of select.parentElement.querySelectorAll("[role=combobox], [role=textbox]")) {
      part.setAttribute("aria-labelledby", label.id);
    }
  }
}

// Select2 starts on jQuery's ready event, which may come after the page's load event, so this waits for it too.
window.django?.jQuery(nameAutocompletes);
