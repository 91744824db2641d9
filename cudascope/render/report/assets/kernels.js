// Sorts, filters and searches the kernel table.

function setUpKernels(table) {
  const PAGE = 40;
  const SEVERITY = ["none", "manual", "slow", "blocked", "wrong", "translate", "adapt", "rewrite"];
  const [search, trait, effect, verdict] = all("#kernels .controls :is(input, select)");
  const rest = one("#kernel-rest");
  const headers = all("[data-sort]", table);
  const kernels = [...table.tBodies].map((element) => ({
    element,
    name: one("summary", element).textContent,
    text: one("th", element).textContent.toLowerCase(),
    traits: element.dataset.traits.split(" "),
    costs: element.dataset.costs.split(",").map((cost) => {
      const [effect, verdict, risk, weeks] = cost.split(" ");
      return { effect, verdict, risk: +risk, weeks: +weeks, lines: +element.dataset.lines };
    }),
  }));
  let order = { key: "weeks", sign: -1 };
  let limit = PAGE;

  function matches(kernel, words, target) {
    const cost = kernel.costs[target];
    return (
      words.every((word) => kernel.text.includes(word)) &&
      (!trait.value || kernel.traits.includes(trait.value)) &&
      (!effect.value || cost.effect === effect.value) &&
      (!verdict.value || cost.verdict === verdict.value)
    );
  }

  function compare(a, b, target) {
    if (order.key === "name") return a.name.localeCompare(b.name, "en", { numeric: true });
    const [x, y] = [a, b].map((kernel) => kernel.costs[target][order.key]);
    return typeof x === "number" ? x - y : SEVERITY.indexOf(x) - SEVERITY.indexOf(y);
  }

  function update() {
    const target = chosenTarget();
    const words = search.value.toLowerCase().split(/\s+/);
    const sorted = [...kernels].sort((a, b) => order.sign * compare(a, b, target));
    let found = 0;
    for (const kernel of sorted) {
      kernel.element.hidden = !matches(kernel, words, target);
      found += !kernel.element.hidden;
      kernel.element.classList.toggle("beyond", found > limit);
    }
    const bodies = [...table.tBodies];
    if (sorted.some((kernel, i) => kernel.element !== bodies[i])) {
      table.append(...sorted.map((kernel) => kernel.element));
    }
    const direction = order.sign > 0 ? "ascending" : "descending";
    for (const th of headers) th.ariaSort = th.dataset.sort === order.key ? direction : null;
    one("#kernel-count").value = `${found.toLocaleString("en")} of ${kernels.length.toLocaleString("en")} kernels`;
    one("#kernel-none").hidden = found > 0;
    rest.hidden = found <= limit;
    rest.textContent = `Show the other ${(found - limit).toLocaleString("en")}`;
  }

  for (const th of headers) {
    const key = th.dataset.sort;
    const button = document.createElement("button");
    button.append(...th.childNodes);
    th.append(button);
    button.addEventListener("click", () => {
      order = { key, sign: order.key === key ? -order.sign : key === "name" ? 1 : -1 };
      update();
    });
  }
  one("#kernels .controls").addEventListener("input", update);
  one(".switch").addEventListener("change", update);
  rest.addEventListener("click", () => {
    const next = one(".beyond:not([hidden]) summary", table);
    limit = Infinity;
    update();
    next.focus();
  });
  table.addEventListener("reveal", ({ target: element }) => {
    if (element.hidden) for (const filter of [search, trait, effect, verdict]) filter.value = "";
    update();
    element.classList.remove("beyond");
  });
  table.addEventListener("click", ({ target: element }) => {
    const row = element.closest("tbody > tr:first-child");
    if (row && !element.closest("summary") && getSelection().isCollapsed) {
      one("details", row).toggleAttribute("open");
    }
  });
  update();
}

for (const table of all("#kernel-table")) setUpKernels(table);
