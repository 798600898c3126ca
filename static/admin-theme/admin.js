// Small improvements to the admin. Every admin page also works without this script.

for (const time of document.querySelectorAll("time[datetime]")) {
  time.title = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "full", timeStyle: "long" });
}

document.getElementById("searchbar")?.setAttribute("placeholder", "Search");

const currentTab = document.querySelector(".sections .tabs [aria-current]");
currentTab?.parentElement.scrollTo(currentTab.offsetLeft - 120, 0);

const list = document.getElementById("changelist-form");

function markEdits() {
  for (const select of list?.querySelectorAll("#result_list select") ?? []) {
    select.classList.toggle("is-edited", !select.selectedOptions[0].defaultSelected);
  }
}

list?.addEventListener("change", markEdits);
addEventListener("pageshow", markEdits);
