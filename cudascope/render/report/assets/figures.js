// Prices every figure on the page from its quantities, and prints it as numbers.py and words.py do.

// By the numbers that the figures know them by. rates.js keeps them up to date.
const rates = [];

// Python rounds the exact binary value, and a tie to the even digit.
const FORMATS = [0, 1, 2].map((digits) => {
  const places = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return new Intl.NumberFormat("en", { ...places, roundingMode: "halfEven" });
});
const fixed = (value, digits) => FORMATS[digits].format(value.toFixed(30));
const amount = (value) => (value > 0 && value < 0.005 ? "<0.01" : fixed(value, 2));
const weeks = (value) =>
  value >= 0.05 ? fixed(value, value < 9.95 ? 1 : 0) : value > 0 ? "<0.1" : "0";
const percent = (share) =>
  share > 0 && share < 0.01
    ? "<1%"
    : share > 0.99 && share < 1
      ? ">99%"
      : `${fixed(100 * share, 0)}%`;
const sum = (values) => values.reduce((total, value) => total + value, 0);

function ticks(largest) {
  largest = Math.max(largest, 0.1);
  const power = 10 ** Math.floor(Math.log10(largest / 5));
  const step = power * [1, 2, 5, 10].find((n) => power * n * 5 >= largest);
  return Array.from({ length: Math.ceil(largest / step - 1e-6) + 1 }, (_, i) => i * step);
}

// Each figure's terms, as pairs of a rate's number and a quantity, or as fixed weeks alone.
const figures = new Map(
  all("[data-weeks], [data-amount]").map((element) => {
    const terms = (element.dataset.weeks ?? element.dataset.amount).split(" ").filter(Boolean);
    return [element, terms.map((term) => term.split(":").map(Number))];
  }),
);
const priceOf = (term) => (term.length > 1 ? rates[term[0]].value * term[1] : term[0]);
const weeksOf = (element) => sum(figures.get(element).map(priceOf));

const ledgers = all(".ledger").map((table) =>
  all("[data-basis]", table).map((row) => {
    const figure = one("[data-amount]", row);
    return { row, figure, rate: figures.get(figure)[0][0], isOptional: !!one(".option", row) };
  }),
);
const chartRows = all(".chart-row").sort((a, b) => a.dataset.target - b.dataset.target);

function range(target, stage) {
  const [likely, low, high] = all(`.spans .${stage} [data-weeks]`, chartRows[target]).map(weeksOf);
  return { low, likely, high };
}

function drawShares() {
  // As in a cost model, a rate that the user sets is an assumed one.
  const basis = ({ row, rate }) => (rates[rate].isEdited ? "assumed" : row.dataset.basis);
  for (const entry of ledgers.flat()) one(".basis", entry.row).textContent = basis(entry);
  for (const element of all("[data-share]")) {
    const [target, kind] = element.dataset.share.split(" ");
    const own = ledgers[target].filter((entry) =>
      kind === "optional" ? entry.isOptional : basis(entry) === kind,
    );
    const [part, whole] = [own, ledgers[target]].map((rows) =>
      sum(rows.map((row) => weeksOf(row.figure))),
    );
    element.textContent = percent(whole && part / whole);
  }
}

function drawChart() {
  const tuned = chartRows.map((_, target) => range(target, "tuned"));
  const byCost = [...tuned.keys()].sort((a, b) => tuned[a].likely - tuned[b].likely);
  for (const words of all(".lede [data-rank]")) {
    words.hidden = byCost[words.dataset.rank] !== +words.dataset.target;
  }
  one(".chart").append(...byCost.map((target) => chartRows[target]));
  const axis = ticks(Math.max(...tuned.map(({ high }) => high)));
  const label = (tick) =>
    Object.assign(document.createElement("i"), { textContent: tick.toLocaleString("en") });
  one(".axis").replaceChildren(...axis.map(label));
  chartRows.forEach((row, target) => {
    row.style.setProperty("--steps", axis.length - 1);
    for (const stage of ["correct", "tuned"]) {
      for (const [bound, value] of Object.entries(range(target, stage))) {
        one(`.range.${stage}`, row).style.setProperty(
          `--${bound}`,
          `${(100 * value) / axis.at(-1)}%`,
        );
      }
    }
    const largest = [...ledgers[target]].sort((a, b) => weeksOf(b.figure) - weeksOf(a.figure));
    all(".drivers li", row).forEach((driver, i) => {
      one("span", driver).replaceChildren(...one("th", largest[i].row).cloneNode(true).childNodes);
      one("b", driver).textContent = weeks(weeksOf(largest[i].figure));
    });
  });
}

function drawPlan(plan) {
  const items = all(".plan > li", plan);
  const lengths = items.map((item) => weeksOf(one("[data-amount]", item)));
  const along = (value) => `${(100 * value) / (sum(lengths) || 1)}%`;
  items.forEach((item, i) => {
    const left = along(sum(lengths.slice(0, i)));
    Object.assign(one(".track i", item).style, { left, width: along(lengths[i]) });
  });
}

function reprice() {
  for (const element of figures.keys()) {
    const text = ("weeks" in element.dataset ? weeks : amount)(weeksOf(element));
    if (element.textContent !== text) element.textContent = text;
  }
  drawShares();
  drawChart();
  all("#plan > .t").forEach(drawPlan);
}
