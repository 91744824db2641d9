// The frame of the page. Scripts only add to it: everything can be read without them.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const one = (selector, root = document) => root.querySelector(selector);
const chosenTarget = () => Number(one(".switch :checked").value);

document.documentElement.classList.add("scripts");
for (const element of all(".scripted")) element.hidden = false;

// The bar wraps on a narrow screen or with many targets, and what scrolls must clear it.
new ResizeObserver(([bar]) => {
  document.documentElement.style.setProperty("--bar", `${bar.target.offsetHeight}px`);
}).observe(one(".bar"));

// Follows a link to a root cause or a kernel, which may be closed, folded or on another target.
function reveal(id) {
  const element = document.getElementById(id);
  if (!element?.matches(".cause, .kernels > tbody")) return;
  const target = element.closest(".t")?.className.match(/\bt\d+/);
  if (target) document.getElementById(target[0]).click();
  element.dispatchEvent(new Event("reveal", { bubbles: true }));
  const details = element.matches("details") ? element : one("details", element);
  for (let open = details; open; open = open.parentElement.closest("details")) open.open = true;
  element.scrollIntoView();
  one("summary", details).focus({ preventScroll: true });
}

addEventListener("hashchange", () => reveal(location.hash.slice(1)));
addEventListener("DOMContentLoaded", () => reveal(location.hash.slice(1)));
addEventListener("click", (event) => {
  // Following the same link twice fires no hashchange.
  if (location.hash && event.target.closest("a")?.hash === location.hash) {
    reveal(location.hash.slice(1));
  }
});

// Targets differ in length, so the reader is kept in the section that they were in.
{
  const sections = all("main > section");
  const links = all(".bar nav a");
  let current = sections[0];
  let top = 0;
  const track = () => {
    const line = innerHeight / 3;
    current = sections.findLast((s) => s.getBoundingClientRect().top < line) ?? sections[0];
    top = current.getBoundingClientRect().top;
    const link = links[sections.indexOf(current)];
    if (link.ariaCurrent) return;
    for (const other of links) other.ariaCurrent = other === link ? "true" : null;
    link.parentElement.scrollLeft = link.offsetLeft - innerWidth / 3;
  };
  addEventListener("scroll", track, { passive: true });
  one(".switch").addEventListener("change", () => {
    const now = current.getBoundingClientRect();
    scrollBy(0, now.top - (now.height + top < innerHeight / 3 ? innerHeight / 8 : top));
  });
  track();
}

one("#open-causes").addEventListener("click", ({ target: button }) => {
  const open = button.textContent === "Open all";
  for (const details of all("#causes details")) details.open = open;
  button.textContent = open ? "Close all" : "Open all";
});
