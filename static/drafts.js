// Keeps what is typed into any form that posts, in this browser, until the server has taken it or the person signs out.
// A form is known by its page and id, or else by where it posts. Passwords and [data-secret] fields are never kept.
{
  const PREFIX = "selfmodel-draft ";
  const LIFETIME = 7 * 24 * 60 * 60 * 1000;
  const UNKEPT = new Set(["password", "hidden", "file", "submit", "button", "reset"]);
  const { person } = document.currentScript.dataset;
  const seen = new WeakSet();

  const isKept = (field) => field.name && field.matches("input, select, textarea") && !UNKEPT.has(field.type) && !("secret" in field.dataset);
  const isTick = (field) => field.type === "checkbox" || field.type === "radio";
  const isText = (field) => !isTick(field) && !field.matches("select");
  const slotOf = (field) => (isTick(field) ? `${field.name}=${field.value}` : field.name);
  const propertyOf = (field) => (isTick(field) ? "checked" : "value");
  const fieldsOf = (form) => [...form.elements].filter(isKept);
  const posts = (form) => form?.matches("[method=post], [hx-post]");
  const everyKey = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  const namesOf = (form) => fieldsOf(form).map((field) => field.name);
  const read = (key) => JSON.parse(localStorage.getItem(key));
  const write = (key, draft) => (Object.keys(draft.texts).length ? localStorage.setItem(key, JSON.stringify(draft)) : localStorage.removeItem(key));

  function keyOf(form) {
    const [id, target] = [form.getAttribute("id"), new URL(form.getAttribute("action") ?? "", location.href)];
    return `${PREFIX}${person} ${id ? `${location.pathname}#${id}` : target.pathname + target.search}`;
  }

  function keep({ target: field }) {
    if (!posts(field.form) || !isKept(field)) return;
    const key = keyOf(field.form);
    // Keep only the texts that were changed, so that a draft never undoes a colleague's edit of another field.
    const texts = read(key)?.texts ?? {};
    if (isText(field)) texts[field.name] = field.value;
    if (field.value === field.defaultValue) delete texts[field.name];
    const choices = fieldsOf(field.form).filter((each) => !isText(each)).map((each) => [slotOf(each), each[propertyOf(each)]]);
    const id = Math.random().toString(36).slice(2, 14); // Each edit gets a new id, so an earlier receipt cannot drop it.
    write(key, { id, at: Date.now(), texts, choices: Object.fromEntries(choices) });
  }

  // Drop only the named fields, since a draft may also hold rows that a filter now leaves out of the form.
  function drop(key, names) {
    const draft = read(key);
    if (!draft) return;
    for (const name of names) delete draft.texts[name];
    write(key, draft);
  }

  function forget(form) {
    drop(keyOf(form), namesOf(form));
    form.querySelector(".unsent")?.remove();
  }

  function restore(form, { texts, choices }) {
    for (const field of fieldsOf(form)) {
      const value = (isText(field) ? texts : choices)[slotOf(field)];
      if (value === undefined || (field.options && ![...field.options].some((option) => option.value === value))) continue;
      field[propertyOf(field)] = value;
      if (isText(field)) unfold(field);
    }
    if (fieldsOf(form).filter(isText).every((field) => field.value === field.defaultValue)) return; // Nothing to clear.
    const note = Object.assign(document.createElement("p"), { className: "hint unsent", textContent: "A draft, kept in this browser only. " });
    const clear = Object.assign(document.createElement("button"), { type: "reset", textContent: "Clear" });
    note.append(clear);
    form.append(note);
  }

  function unfold(element) {
    const details = element.parentElement.closest("details");
    if (details) unfold(Object.assign(details, { open: true }));
  }

  // The server leaves a cookie for each draft that reached its view.
  function takeReceipt(id) {
    const name = `selfmodel_got_${id}`;
    const found = document.cookie.split("; ").includes(`${name}=1`);
    if (found) document.cookie = `${name}=; path=/; max-age=0`;
    return found;
  }

  function catchUp() {
    const forms = [...document.forms].filter(posts);
    const refused = forms.filter((form) => form.querySelector("[role=alert]")).map(keyOf);
    for (const key of everyKey()) {
      const { id, at, sent = [] } = read(key);
      if (takeReceipt(id) && !refused.includes(key)) drop(key, sent);
      if (Date.now() - at > LIFETIME) localStorage.removeItem(key);
    }
    for (const form of forms) {
      const draft = read(keyOf(form));
      if (!draft || !namesOf(form).some((name) => name in draft.texts)) forget(form);
      else if (!seen.has(form)) restore(form, draft);
      seen.add(form);
    }
  }

  document.addEventListener("input", keep);
  document.addEventListener("reset", ({ target }) => forget(target));
  document.addEventListener("click", ({ target }) => target.closest("form [data-cancel]") && forget(target.closest("form")));
  document.addEventListener("submit", ({ target }) => target.matches("[data-sign-out]") && everyKey().forEach((key) => localStorage.removeItem(key)));
  document.addEventListener("formdata", ({ target, formData }) => {
    const draft = posts(target) && read(keyOf(target));
    if (!draft) return;
    // A button's data-leaves names a field that the button sends but does not save, so its draft is kept.
    const left = [...target.querySelectorAll("[data-leaves]")].filter(({ name }) => formData.has(name)).map(({ dataset }) => dataset.leaves);
    write(keyOf(target), { ...draft, sent: namesOf(target).filter((name) => !left.includes(name)) });
    formData.set("draft-id", draft.id);
  });
  for (const event of ["htmx:afterSwap", "htmx:afterOnLoad"]) document.addEventListener(event, catchUp);
  catchUp();
}
