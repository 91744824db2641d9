// Reprices the ledger as its rates are edited. Figures are printed as numbers.py and words.py do.

const STAGES = ["correct", "tuned", "memory_model_bound"];
const rateInputs = all(".ledger input");
const ledgers = all(".ledger").map((table) => ({
  table,
  scanned: table.dataset.ranges.split(",").map((range) => range.split(" ").map(Number)),
  ranges: {},
}));

// Python rounds the exact binary value, and a tie to the even digit.
const FORMATS = [0, 1, 2].map((digits) => {
  const places = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return new Intl.NumberFormat("en", { ...places, roundingMode: "halfEven" });
});
const fixed = (value, digits) => FORMATS[digits].format(value.toFixed(30));
const amount = (value) => (value > 0 && value < 0.005 ? "<0.01" : fixed(value, 2));
const weeks = (value) =>
  value >= 0.05 ? fixed(value, value < 9.95 ? 1 : 0) : value > 0 ? "<0.1" : "0";
const sum = (values) => values.reduce((total, value) => total + value, 0);

function ticks(largest) {
  largest = Math.max(largest, 0.1);
  const power = 10 ** Math.floor(Math.log10(largest / 5));
  const step = power * [1, 2, 5, 10].find((n) => power * n * 5 >= largest);
  return Array.from({ length: Math.ceil(largest / step - 1e-6) + 1 }, (_, i) => i * step);
}

// A field shows its rate rounded, so the exact one holds until the field has another valid one.
const isEdited = (input) => input.validity.valid && +input.value !== +input.defaultValue;
const rateOf = (input) => Number(isEdited(input) ? input.value : input.dataset.value);

function reprice(ledger) {
  const rows = [];
  for (const group of all("[data-stage]", ledger.table)) {
    const rate = rateOf(one("input", group));
    for (const element of group.rows) {
      const { quantity, bound } = element.dataset;
      const cost = quantity * rate;
      one(".weeks", element).textContent = amount(cost);
      // The rows that only add others up have no `bound`.
      if (bound) rows.push({ element, cost, stage: group.dataset.stage, bound });
    }
  }
  const total = (stage) => sum(rows.map((r) => (stage === "all" || r.stage === stage ? r.cost : 0)));
  for (const cell of all("[data-subtotal]", ledger.table)) {
    cell.textContent = amount(total(cell.dataset.subtotal));
  }
  const likely = [total("correct"), total("all"), sum(rows.map((row) => row.cost * row.bound))];
  STAGES.forEach((stage, i) => {
    // A range keeps its proportions. One that was zero takes those of the whole.
    const [low, middle, high] = [ledger.scanned[i], ledger.scanned[1], [1, 1, 1]].find((r) => r[1]);
    const scale = likely[i] / middle;
    ledger.ranges[stage] = { low: low * scale, likely: likely[i], high: high * scale };
  });
  ledger.drivers = rows.sort((a, b) => b.cost - a.cost);
}

function drawVerdict() {
  for (const figure of all("[data-weeks]")) {
    const [target, stage, bound] = figure.dataset.weeks.split(" ");
    figure.textContent = weeks(ledgers[target].ranges[stage][bound]);
  }
  const axis = ticks(Math.max(...ledgers.map((ledger) => ledger.ranges.tuned.high)));
  const label = (tick) =>
    Object.assign(document.createElement("i"), { textContent: tick.toLocaleString("en") });
  one(".axis").replaceChildren(...axis.map(label));
  for (const row of all(".chart-row")) {
    const ledger = ledgers[row.dataset.target];
    row.style.setProperty("--steps", axis.length - 1);
    for (const bar of all(".range", row)) {
      for (const [bound, value] of Object.entries(ledger.ranges[bar.dataset.stage])) {
        bar.style.setProperty(`--${bound}`, `${(100 * value) / axis.at(-1)}%`);
      }
    }
    all(".drivers li", row).forEach((driver, i) => {
      const { element, cost } = ledger.drivers[i];
      const optional = one(".option", element) ? " (optional)" : "";
      one("span", driver).replaceChildren(...one(".item", element).cloneNode(true).childNodes, optional);
      one("b", driver).textContent = weeks(cost);
    });
  }
}

function drawCalendar() {
  const team = one("#team");
  const { low, likely, high } = ledgers[chosenTarget()].ranges.tuned;
  const each = (value) => weeks(value / team.value);
  one("#calendar b").textContent = team.validity.valid ? each(likely) : "–";
  one("#calendar span").textContent = team.validity.valid ? `${each(low)} to ${each(high)}` : "";
}

function updateLedgers() {
  for (const input of rateInputs) input.classList.toggle("changed", isEdited(input));
  ledgers.forEach(reprice);
  drawVerdict();
  drawCalendar();
  const invalid = rateInputs.some((input) => !input.validity.valid);
  const edited = rateInputs.some(isEdited);
  for (const notice of all(".edited")) notice.hidden = !edited;
  one("#bad-rate").hidden = !invalid;
  one("#reset-rates").disabled = !edited && !invalid;
  one("#save-rates").disabled = invalid;
}

function saveRates() {
  const lines = new Map();
  for (const input of rateInputs) {
    const key = input.name.split(".").map((part) => (/^[\w-]+$/.test(part) ? part : JSON.stringify(part)));
    const remark = isEdited(input) ? `  # was ${input.defaultValue}` : "";
    lines.set(input.name, `${key.join(".")} = ${rateOf(input)}${remark}`);
  }
  const head = ["# Rates in engineer-weeks, for `cudascope --cost-model`.", "version = 1", ""];
  const text = [...head, ...[...lines.values()].sort(), ""].join("\n");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/toml" }));
  link.download = "cost-model.toml";
  link.click();
}

for (const input of rateInputs) {
  input.disabled = false;
  input.addEventListener("input", () => {
    // Two kinds of hardware of one target share its rates.
    for (const twin of rateInputs) {
      if (twin !== input && twin.name === input.name) twin.value = input.value;
    }
    updateLedgers();
  });
}
one("#team").addEventListener("input", drawCalendar);
one(".switch").addEventListener("change", drawCalendar);
one("#save-rates").addEventListener("click", saveRates);
one("#reset-rates").addEventListener("click", () => {
  for (const input of rateInputs) input.value = input.defaultValue;
  updateLedgers();
});
ledgers.forEach(reprice);
drawCalendar();
