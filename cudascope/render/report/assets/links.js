// Follows links within the page, and makes each a step in the history.

const linkOf = (event) => event.target.closest("a[href^='#']");
const radioFor = (element) =>
  radios[element.matches(".cause") ? element.id.split("-").at(-1) : chosenTarget()];

// Follows a link to a section, or to an item that may be closed, folded or on another target.
function goTo(element) {
  if (element?.matches(ITEM)) {
    radioFor(element).checked = true;
    section = "";
    setOpen(nameOf(element), true);
    element.dispatchEvent(new Event("reveal", { bubbles: true }));
    place = { item: { name: nameOf(element) } };
  } else if (element) {
    section = element.id;
    place = { section };
    if (element.tabIndex < 0) element.tabIndex = -1;
  }
  dispatchEvent(new Event("viewchange"));
  returnToPlace();
  (element?.matches(ITEM) ? one("summary", element) : element)?.focus({ preventScroll: true });
}

// A link's own address has the whole view too, for whoever copies it or opens it in a new tab.
const destinations = new WeakMap();
function destination(link) {
  if (!destinations.has(link)) destinations.set(link, byId(link.hash.slice(1)));
  const element = destinations.get(link);
  const { parameters } = snapshot();
  parameters.delete("at");
  parameters.set("target", radioFor(element).value);
  if (element.matches(ITEM)) parameters.set("open", nameOf(element));
  else parameters.set("at", element.id);
  link.href = toHash(parameters);
  return element;
}

for (const type of ["pointerdown", "keydown"]) {
  addEventListener(type, (event) => linkOf(event) && destination(linkOf(event)));
}

addEventListener("click", (event) => {
  const link = linkOf(event);
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // The cause that leads to a kernel is marked in the kernel's evidence.
  if (link.closest(".cause")) setOpen(nameOf(link.closest(".cause")), true);
  track();
  remember();
  goTo(destination(link));
  advance();
});
