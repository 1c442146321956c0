// What every page needs beyond htmx: messages for failed requests, menus, calendars and copy buttons.

function showTrouble(text) {
  const toast = Object.assign(document.createElement("p"), { className: "toast", textContent: text });
  const dismiss = Object.assign(document.createElement("button"), { textContent: "×", ariaLabel: "Dismiss" });
  dismiss.dataset.dismiss = "";
  toast.append(dismiss);
  document.getElementById("trouble").replaceChildren(toast);
}

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const isOurs = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  showTrouble(isOurs ? xhr.responseText : `That did not work (${xhr.status}). Try again.`);
});
document.addEventListener("htmx:sendError", () => showTrouble("The server cannot be reached. Try again."));
document.addEventListener("htmx:afterSwap", () => document.getElementById("trouble").replaceChildren());
document.addEventListener("click", ({ target }) => target.closest("[data-dismiss]")?.parentElement.remove());

function closeMenus(shouldClose) {
  for (const menu of [...document.querySelectorAll("details.menu[open]")].filter(shouldClose)) {
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }
}
document.addEventListener("click", ({ target }) => closeMenus((menu) => !menu.contains(target)));
document.addEventListener("keydown", ({ key }) => closeMenus(() => key === "Escape"));

document.addEventListener("click", ({ target }) => {
  const boxes = target.matches("[data-tick-all]") ? [...target.form.querySelectorAll("[type=checkbox]")] : [];
  const wereAllTicked = boxes.every((box) => box.checked);
  for (const box of boxes) box.checked = !wereAllTicked;
});

document.addEventListener("click", ({ target }) => target.matches("[data-calendar]") && target.showPicker());
document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-calendar]")) return;
  const text = target.previousElementSibling;
  text.value = target.value && target.value + (text.value.match(/[T ]\d.*/)?.[0] ?? "");
  text.focus();
  for (const type of ["input", "change"]) text.dispatchEvent(new Event(type, { bubbles: true }));
});

// htmx keeps an hx-preserve element by its id. Preserve only the elements that hold unsent typing.
document.addEventListener("input", ({ target }) => target.closest("[hx-preserve]")?.classList.add("draft"));
document.addEventListener("htmx:beforeSwap", ({ detail: { shouldSwap, requestConfig, target } }) => {
  for (const each of shouldSwap ? target.querySelectorAll("[hx-preserve]") : []) {
    if (!each.matches(".draft") || each.contains(requestConfig.elt)) each.removeAttribute("id");
  }
});

function addCopyButton(block) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy" });
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(block); // Over plain HTTP there is no clipboard, so selecting is all we can do.
    const copied = await navigator.clipboard?.writeText(block.textContent).then(() => true, () => false);
    button.textContent = copied ? "Copied" : "Selected";
  });
  const frame = Object.assign(document.createElement("div"), { className: "copyable" });
  block.replaceWith(frame);
  frame.append(block, button);
}

htmx.onLoad((content) => content.querySelectorAll("[data-copy]").forEach(addCopyButton));
