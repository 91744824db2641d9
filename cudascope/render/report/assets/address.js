// Keeps the view in the address, so that a link, a reload and Back return to it.

// Each part of the view has `save` and `restore`, which take the address's parameters and a state
// for what only this tab should remember. A part with `isEdit` holds typed figures.
// The window's `viewchange` event says that the target, a rate or what is open has changed.
const viewParts = [];

function snapshot() {
  const [parameters, state] = [new URLSearchParams(), {}];
  for (const part of viewParts) part.save(parameters, state);
  return { parameters, state };
}

const toHash = (parameters) => `#${parameters}`.replaceAll("%2C", ",").replaceAll("%3A", ":");

function record(method) {
  const { parameters, state } = snapshot();
  history[method](state, "", toHash(parameters));
}

const remember = () => record("replaceState");
// Makes a step for Back to undo.
const advance = () => record("pushState");

// Browsers limit how often the history may change, and scrolling or a held key would pass that.
let pending;
function rememberSoon() {
  clearTimeout(pending);
  pending = setTimeout(remember, 200);
}

function restore({ withEdits }) {
  const hash = location.hash.slice(1);
  // A bare anchor names one element, and leaves the rest of the view as it is.
  if (hash && !hash.includes("=")) {
    goTo(document.getElementById(hash));
  } else {
    const parameters = new URLSearchParams(hash);
    const parts = viewParts.filter((part) => withEdits || !part.isEdit);
    for (const part of parts) part.restore(parameters, history.state ?? {});
    dispatchEvent(new Event("viewchange"));
    returnToPlace();
  }
  if (hash) remember();
}

history.scrollRestoration = "manual";
addEventListener("DOMContentLoaded", () => restore({ withEdits: true }));
// Back must not lose typed figures. An address that is pasted has no state, and brings its own.
addEventListener("popstate", ({ state }) => restore({ withEdits: !state }));
addEventListener("beforeunload", remember);
