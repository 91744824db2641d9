// Where the reader is: the target, the kernels and root causes that they opened, and the scroll.

const ITEM = ".cause, .kernels > tbody";
const sections = all("main > section");
const firstTarget = radios[chosenTarget()];
// The names of the open items, the latest last. A cause has one name, and an element per target.
let opened = [];
// The section that a link led to, until an item is opened.
let section = "";
// An element's id, and how far below the window's top it is. Lengths differ between targets, and
// between reports, so a scroll position wouldn't do.
let place = {};

const nameOf = (item) => (item.matches(".cause") ? item.id.replace(/-\d+$/, "") : item.id);
const detailsOf = (item) => (item.matches("details") ? item : one("details", item));
const byId = (id) => document.getElementById(id);
const radioFor = (element) => radios[element.matches(".cause") ? element.id.split("-").at(-1) : chosenTarget()];

function itemNamed(name, target = chosenTarget()) {
  return [byId(name), byId(`${name}-${target}`)].find((element) => element?.matches(ITEM));
}

function setOpen(name, isOpen) {
  opened = [...opened.filter((other) => other !== name), ...(isOpen ? [name] : [])];
  for (const item of radios.map((_, target) => itemNamed(name, target)).filter(Boolean)) {
    let details = detailsOf(item);
    details.open = isOpen;
    while (isOpen && (details = details.parentElement.closest("details"))) details.open = true;
  }
  for (const entry of all(`[data-cause="${CSS.escape(name)}"]`)) entry.classList.toggle("opened", isOpen);
}

// Everything that opens, under a key that also holds in a later report of the same code.
const folds = (() => {
  const counts = new Map();
  return all("main details").map((details) => {
    const { id } = details.closest("[id]");
    counts.set(id, (counts.get(id) ?? 0) + 1);
    return { details, key: `${id} ${counts.get(id)}`, wasOpen: details.open };
  });
})();

function track() {
  const box = (element) => element.getBoundingClientRect();
  const current = sections.findLast((each) => box(each).top < innerHeight / 3) ?? sections[0];
  const isInView = (item) => item && box(item).bottom > cover(item) && box(item).top < innerHeight;
  const item = opened.map((name) => itemNamed(name)).findLast(isInView);
  place = { section: current.id, top: box(current).top };
  if (item) place.item = { name: nameOf(item), top: box(item).top };
  const links = all(".bar nav a");
  const link = links[sections.indexOf(current)];
  if (link.ariaCurrent) return;
  for (const other of links) other.ariaCurrent = other === link ? "true" : null;
  link.parentElement.scrollLeft = link.offsetLeft - innerWidth / 3;
}

function returnToPlace() {
  const item = place.item && itemNamed(place.item.name);
  const element = item ?? byId(place.section) ?? sections[0];
  const { top } = item ? place.item : place;
  const box = element.getBoundingClientRect();
  // On another target, the element may be too short to reach the window from where it began.
  if (element === sections[0] && top === undefined) scrollTo(0, 0);
  else if (top === undefined || top + box.height < cover(element)) element.scrollIntoView();
  else scrollBy(0, box.top - top);
  one(".switch").scrollLeft = one(".switch :checked").parentElement.offsetLeft - innerWidth / 2;
  track();
}

// Follows a link to a section, or to an item that may be closed, folded or on another target.
function goTo(element) {
  if (element?.matches(ITEM)) {
    radioFor(element).checked = true;
    section = "";
    setOpen(nameOf(element), true);
    element.dispatchEvent(new Event("reveal", { bubbles: true }));
    place = { item: { name: nameOf(element) } };
  } else if (sections.includes(element)) {
    section = element.id;
    place = { section };
    element.tabIndex = -1;
  }
  dispatchEvent(new Event("viewchange"));
  returnToPlace();
  (element?.matches(ITEM) ? one("summary", element) : element)?.focus({ preventScroll: true });
}

function toggle(details) {
  const item = details.closest(ITEM);
  if (item && detailsOf(item) === details) {
    section = "";
    setOpen(nameOf(item), !details.open);
  } else {
    details.open = !details.open;
  }
  track();
  remember();
}

viewParts.push({
  save(parameters, state) {
    parameters.set("target", radios[chosenTarget()].value);
    if (opened.length) parameters.set("open", opened.join(","));
    if (section) parameters.set("at", section);
    state.place = place;
    state.toggled = folds.filter((fold) => fold.details.open !== fold.wasOpen).map((fold) => fold.key);
  },
  restore(parameters, state) {
    (radios.find((radio) => radio.value === parameters.get("target")) ?? firstTarget).checked = true;
    for (const name of opened) setOpen(name, false);
    const toggled = new Set(state.toggled);
    for (const { details, key, wasOpen } of folds) details.open = wasOpen !== toggled.has(key);
    for (const name of parameters.get("open")?.split(",") ?? []) setOpen(name, true);
    section = parameters.get("at") ?? "";
    const latest = opened.length ? { item: { name: opened.at(-1) } } : {};
    place = state.place ?? (section ? { section } : latest);
  },
});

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
  addEventListener(type, ({ target: element }) => {
    track();
    if (element.closest("a")) destination(element.closest("a"));
    // The switch has changed by the time that it says so.
    if (element.closest(".switch")) remember();
  });
}

addEventListener("click", (event) => {
  const [link, summary] = ["a[href^='#']", "summary"].map((selector) => event.target.closest(selector));
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    // The cause that leads to a kernel is marked in the kernel's evidence.
    if (link.closest(".cause")) setOpen(nameOf(link.closest(".cause")), true);
    track();
    remember();
    goTo(destination(link));
    advance();
  } else if (summary) {
    event.preventDefault();
    toggle(summary.parentElement);
  }
});

addEventListener("scroll", () => {
  track();
  rememberSoon();
});

one(".switch").addEventListener("change", () => {
  dispatchEvent(new Event("viewchange"));
  returnToPlace();
  advance();
});

one("#open-causes").addEventListener("click", ({ target: button }) => {
  const open = button.textContent === "Open all";
  if (!open) for (const name of opened.filter((each) => each.startsWith("c-"))) setOpen(name, false);
  for (const details of all("#causes :is(.cause, .fold)")) details.open = open;
  button.textContent = open ? "Close all" : "Open all";
  remember();
});
