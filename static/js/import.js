// Sends the form in the background, so that the file stays chosen after a preview, and shows the import's progress.
(() => {
  const form = document.getElementById("import");
  const [working, stage] = ["working", "stage"].map((id) => document.getElementById(id));
  const bar = working.querySelector("progress");
  const file = form.elements.file;

  function fail(message) {
    const error = Object.assign(document.createElement("p"), { className: "error", role: "alert", textContent: message });
    document.getElementById("outcome").replaceChildren(error);
    file.value = "";
  }

  function setBusy(isBusy) {
    for (const button of form.querySelectorAll("button")) button.disabled = isBusy;
    working.hidden = !isBusy;
    bar.removeAttribute("value");
    stage.textContent = "Sending the file";
  }

  async function follow(ticket) {
    const address = form.dataset.progress.replace("TICKET", ticket);
    while (!working.hidden && form.elements.ticket.value === ticket) {
      const now = await fetch(address).then((reply) => reply.json()).catch(() => ({}));
      if (now.total > 1) {
        bar.value = now.done / now.total;
        stage.textContent = `${now.stage}: ${now.done.toLocaleString()} of ${now.total.toLocaleString()}`;
      } else if (now.stage) stage.textContent = now.stage;
      await new Promise((resolve) => setTimeout(resolve, 400));
    }
  }

  async function send(submitter) {
    const ticket = (form.elements.ticket.value = crypto.getRandomValues(new Uint32Array(2)).join("-"));
    const body = new FormData(form, submitter);
    setBusy(true);
    follow(ticket);
    const reply = await fetch(location.href, { method: "POST", body });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const invalid = page.querySelector("#choices .errorlist");
    if (invalid) return fail(invalid.textContent);
    const outcome = page.getElementById("outcome");
    if ("spent" in outcome.dataset) file.value = "";
    document.getElementById("outcome").replaceChildren(...outcome.childNodes);
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const limit = Number(file.dataset.limit);
    if (file.files[0].size > limit) return fail(`That file is larger than ${limit / 2 ** 20} MB.`);
    send(event.submitter)
      .catch(() => fail("No answer came back. Check whether the import went through before you choose the file again."))
      .finally(() => setBusy(false));
  });
})();
