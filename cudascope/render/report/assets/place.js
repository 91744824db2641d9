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
  for (const entry of all(`[data-cause="${CSS.escape(name)}"]`))
    entry.classList.toggle("opened", isOpen);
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

const box = (element) => element.getBoundingClientRect();

function currentSection() {
  // A short section has the next one close behind, and the last can't scroll to the top.
  const isAtEnd = scrollY > 0 && scrollY + innerHeight >= document.body.scrollHeight - 1;
  const begins = (each) => box(each).top >= 0 && box(each).top < innerHeight / (isAtEnd ? 1 : 3);
  const passed = sections.findLast((each) => box(each).top < 0) ?? sections[0];
  const begun = sections.filter(begins);
  return begun.find((each) => each.id === section) ?? begun[0] ?? passed;
}

function track() {
  const current = currentSection();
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
  const now = box(element);
  // On another target, the element may be too short to reach the window from where it began.
  if (element === sections[0] && top === undefined) scrollTo(0, 0);
  else if (top === undefined || top + now.height < cover(element)) element.scrollIntoView();
  else scrollBy(0, now.top - top);
  one(".switch").scrollLeft = one(".switch :checked").parentElement.offsetLeft - innerWidth / 2;
  track();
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
    state.toggled = folds
      .filter((fold) => fold.details.open !== fold.wasOpen)
      .map((fold) => fold.key);
  },
  restore(parameters, state) {
    (radios.find((radio) => radio.value === parameters.get("target")) ?? firstTarget).checked =
      true;
    for (const name of opened) setOpen(name, false);
    const toggled = new Set(state.toggled);
    for (const { details, key, wasOpen } of folds) details.open = wasOpen !== toggled.has(key);
    for (const name of parameters.get("open")?.split(",") ?? []) setOpen(name, true);
    section = parameters.get("at") ?? "";
    const latest = opened.length ? { item: { name: opened.at(-1) } } : {};
    place = state.place ?? (section ? { section } : latest);
  },
});

// The browser's own toggle event comes late, and also for what a script opens.
one("main").addEventListener("click", (event) => {
  const summary = event.target.closest("summary");
  if (!summary) return;
  event.preventDefault();
  toggle(summary.parentElement);
});

// By the time that the switch reports a change, the place to return to is gone.
for (const type of ["pointerdown", "keydown"]) {
  one(".switch").addEventListener(type, () => {
    track();
    remember();
  });
}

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
  if (!open)
    for (const name of opened.filter((each) => each.startsWith("c-"))) setOpen(name, false);
  for (const details of all("#causes :is(.cause, .fold)")) details.open = open;
  button.textContent = open ? "Close all" : "Open all";
  remember();
});
