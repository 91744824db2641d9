// The frame of the page. Scripts only add to it: everything can be read without them.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const one = (selector, root = document) => root.querySelector(selector);
const radios = all(".switch input");
const chosenTarget = () => radios.findIndex((radio) => radio.checked);

document.documentElement.classList.add("scripts");
for (const element of all(".scripted")) element.hidden = false;

// The bars wrap on a narrow screen or with many targets, and what scrolls must clear them.
for (const [bar, property] of [
  [one(".bar"), "--bar"],
  [one(".totals"), "--totals-height"],
]) {
  const measure = () =>
    document.documentElement.style.setProperty(property, `${bar.offsetHeight}px`);
  new ResizeObserver(measure).observe(bar);
  measure();
}

// How much of the window's top the bars and column heads cover, above this element.
const cover = (element) => parseFloat(getComputedStyle(element).scrollMarginTop);

// A browser takes what lies under a sticky bar to be in view, and wouldn't scroll to it.
one("main").addEventListener("focusin", ({ target: element }) => {
  const isSticky = element.closest("thead, .totals");
  const top = element.getBoundingClientRect().top;
  if (!isSticky && element.matches(":focus-visible") && top < cover(element))
    element.scrollIntoView();
});
