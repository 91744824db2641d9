// Sorts, filters and searches the kernel table.

function setUpKernels(table) {
  const PAGE = 40;
  const FIRST_ORDER = "-weeks";
  const SEVERITY = ["none", "manual", "slow", "blocked", "wrong", "translate", "adapt", "rewrite"];
  const filters = all("#kernels .controls :is(input, select)");
  const [search, trait, effect, verdict] = filters;
  const rest = one("#kernel-rest");
  const headers = all("[data-sort]", table);
  const kernels = [...table.tBodies].map((element) => {
    const shares = all("[data-amount]", element.rows[0]);
    return {
      element,
      name: one("summary", element).textContent,
      text: one("th", element).textContent.toLowerCase(),
      traits: element.dataset.traits.split(" "),
      costs: element.dataset.costs.split(",").map((cost, target) => {
        const [effect, verdict, risk] = cost.split(" ");
        return {
          effect,
          verdict,
          risk: +risk,
          lines: +element.dataset.lines,
          share: shares[target],
        };
      }),
    };
  });
  // A column's key, with a minus sign for the largest first.
  let order = FIRST_ORDER;
  let limit = PAGE;

  function matches(kernel) {
    const cost = kernel.costs[chosenTarget()];
    return (
      search.value
        .toLowerCase()
        .split(/\s+/)
        .every((word) => kernel.text.includes(word)) &&
      (!trait.value || kernel.traits.includes(trait.value)) &&
      (!effect.value || cost.effect === effect.value) &&
      (!verdict.value || cost.verdict === verdict.value)
    );
  }

  function compare(a, b, key, target) {
    if (key === "name") return a.name.localeCompare(b.name, "en", { numeric: true });
    const [x, y] = [a, b].map(({ costs }) =>
      key === "weeks" ? weeksOf(costs[target].share) : costs[target][key],
    );
    return typeof x === "number" ? x - y : SEVERITY.indexOf(x) - SEVERITY.indexOf(y);
  }

  function update() {
    const [key, sign] = order.startsWith("-") ? [order.slice(1), -1] : [order, 1];
    const target = chosenTarget();
    const sorted = [...kernels].sort((a, b) => sign * compare(a, b, key, target));
    let [found, beyond, kept] = [0, 0, 0];
    for (const kernel of sorted) {
      // An open kernel stays, also where another target would filter it out or sort it far down.
      const [isMatch, isOpen] = [matches(kernel), opened.includes(kernel.element.id)];
      found += isMatch;
      kept += isOpen && !isMatch;
      kernel.element.hidden = !isMatch && !isOpen;
      beyond += kernel.element.classList.toggle("beyond", isMatch && !isOpen && found > limit);
    }
    const bodies = [...table.tBodies];
    if (sorted.some((kernel, i) => kernel.element !== bodies[i])) {
      table.append(...sorted.map((kernel) => kernel.element));
    }
    const direction = sign > 0 ? "ascending" : "descending";
    for (const th of headers) th.ariaSort = th.dataset.sort === key ? direction : null;
    const count = `${found.toLocaleString("en")} of ${kernels.length.toLocaleString("en")} kernels`;
    one("#kernel-count").value = kept ? `${count}, and ${kept} that you opened` : count;
    one("#kernel-none").hidden = found + kept > 0;
    rest.hidden = !beyond;
    rest.textContent = `Show the other ${beyond.toLocaleString("en")}`;
  }

  function change() {
    update();
    track();
    remember();
  }

  viewParts.push({
    save(parameters) {
      for (const filter of filters) if (filter.value) parameters.set(filter.name, filter.value);
      if (order !== FIRST_ORDER) parameters.set("sort", order);
      if (limit > PAGE) parameters.set("rows", "all");
    },
    restore(parameters) {
      for (const filter of filters) {
        filter.value = parameters.get(filter.name) ?? "";
        if (filter.selectedIndex < 0) filter.value = "";
      }
      const sort = parameters.get("sort") ?? "";
      order = headers.some((th) => th.dataset.sort === sort.replace(/^-/, "")) ? sort : FIRST_ORDER;
      limit = parameters.has("rows") ? Infinity : PAGE;
    },
  });

  for (const th of headers) {
    const key = th.dataset.sort;
    const [first, second] = key === "name" ? [key, `-${key}`] : [`-${key}`, key];
    const button = document.createElement("button");
    button.append(...th.childNodes);
    th.append(button);
    button.addEventListener("click", () => {
      order = order === first ? second : first;
      change();
    });
  }
  one("#kernels .controls").addEventListener("input", () => {
    for (const kernel of kernels) {
      if (opened.includes(kernel.element.id) && !matches(kernel)) setOpen(kernel.element.id, false);
    }
    change();
  });
  rest.addEventListener("click", () => {
    const next = one(".beyond summary", table);
    limit = Infinity;
    change();
    next.focus();
  });
  addEventListener("viewchange", update);
  table.addEventListener("reveal", ({ target: element }) => {
    if (!matches(kernels.find((kernel) => kernel.element === element))) {
      for (const filter of filters) filter.value = "";
    }
  });
  table.addEventListener("click", ({ target: element }) => {
    const row = element.closest("tbody > tr:first-child");
    if (row && !element.closest("summary") && getSelection().isCollapsed)
      toggle(one("details", row));
  });
}

for (const table of all("#kernel-table")) setUpKernels(table);
