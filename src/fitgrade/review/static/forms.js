// Keeps what is typed into a form until it is saved, and says when a save has failed.
const WAIT_MS = 70_000; // longer than the app waits for its database
const draftName = (form) => `fitgrade-draft ${form.elements.draft?.value}`;
const keepsDraft = (form) => Boolean(form?.querySelector("[data-draft]"));
const fieldsOf = (form) => [...form.querySelectorAll("[name]:not([type=hidden], button)")];
const keyOf = (field) => field.dataset.id ?? field.name;
const valueOf = (field) => (field.type === "checkbox" ? field.checked : field.value);

function firstValueOf(field) {
  if (field.options) return (field.querySelector("[selected]") ?? field.options[0]).value;
  return field.type === "checkbox" ? field.defaultChecked : field.defaultValue;
}

function warn(message) {
  document.querySelector(".failure")?.remove();
  const alert = document.createElement("p");
  Object.assign(alert, { className: "failure", role: "alert", textContent: message });
  alert.addEventListener("click", () => alert.remove());
  document.body.append(alert);
}

// With the decisions that it was typed against, so that it clashes with any made since.
function keepDraft(form) {
  const edited = fieldsOf(form).filter((field) => valueOf(field) !== firstValueOf(field));
  const seen = [...form.querySelectorAll("[name^='seen:']")];
  // Where each field is saved on its own, the others follow what is saved meanwhile.
  const kept = form.querySelector("[name^='shown:']") ? edited : fieldsOf(form);
  const draft = Object.fromEntries([...kept, ...seen].map((field) => [keyOf(field), valueOf(field)]));
  if (edited.length) localStorage.setItem(draftName(form), JSON.stringify(draft));
  else localStorage.removeItem(draftName(form));
}

function restoreDraft(form) {
  const name = draftName(form);
  const draft = JSON.parse(localStorage.getItem(name)) ?? {};
  const isDrafted = (field) => keyOf(field) in draft;
  const unsaved = fieldsOf(form).filter((f) => isDrafted(f) && draft[keyOf(f)] !== firstValueOf(f));
  if (!unsaved.length) return localStorage.removeItem(name);
  for (const field of [...unsaved, ...form.querySelectorAll("[name^='seen:']")].filter(isDrafted)) {
    field[field.type === "checkbox" ? "checked" : "value"] = draft[keyOf(field)];
  }
  const note = Object.assign(document.createElement("p"), { className: "notice draft" });
  const discard = Object.assign(document.createElement("button"), { type: "button", textContent: "Discard" });
  note.append("This is your draft, which is not saved yet. ", discard);
  discard.addEventListener("click", () => {
    localStorage.removeItem(name);
    location.reload();
  });
  form.prepend(note);
  form.closest("details")?.setAttribute("open", "");
}

// Returns whether the page is on its way to another.
async function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  const options = { method: "POST", body, headers: { "X-Fetch": "1" }, signal: AbortSignal.timeout(WAIT_MS) };
  const response = await fetch(form.action, options);
  if (response.ok) {
    localStorage.removeItem(draftName(form));
    location.assign(response.headers.get("Location"));
    return true;
  }
  if (response.status === 409) {
    // The app has a question, on a page of its own.
    form.dataset.plain = "yes";
    form.requestSubmit(submitter);
    delete form.dataset.plain;
    return true;
  }
  const reply = new DOMParser().parseFromString(await response.text(), "text/html");
  const message = `Not saved. ${(reply.querySelector("[role=alert]") ?? reply.body).textContent}`;
  if (response.status !== 400 || !keepsDraft(form)) {
    warn(message);
    return false;
  }
  // The page may be out of date. The draft comes back on the new one.
  sessionStorage.setItem("fitgrade-failure", message);
  location.reload();
  return true;
}

let isSending = false;
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.dataset.plain) return;
  event.preventDefault();
  if (isSending) return; // a second press must not send the form twice
  isSending = true;
  if (keepsDraft(form)) keepDraft(form);
  isSending = await send(form, event.submitter).catch(() => {
    warn("Not saved: the app does not answer. What you typed is kept in this browser.");
    return false;
  });
});
window.addEventListener("pageshow", () => (isSending = false));

document.addEventListener("input", ({ target }) => {
  document.querySelector(".failure")?.remove();
  if (keepsDraft(target.form)) keepDraft(target.form);
});
[...document.forms].filter(keepsDraft).forEach(restoreDraft);
if (sessionStorage.getItem("fitgrade-failure")) warn(sessionStorage.getItem("fitgrade-failure"));
sessionStorage.removeItem("fitgrade-failure");
