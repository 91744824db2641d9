// Lets the reader edit the ledger's rates and the team's size, and save the rates as a cost model.

// Two kinds of hardware of one target share its rates, so a rate can have several fields.
class Rate {
  constructor({ name, defaultValue, dataset }) {
    Object.assign(this, { key: name, rounded: defaultValue, scanned: +dataset.value, fields: [] });
  }

  set(text) {
    for (const field of this.fields) field.show(text, `Until then, ${this.rounded} counts.`);
    const { problem, number } = this.fields[0];
    // A field shows its rate rounded, so the exact one holds until the field has another.
    this.isEdited = !problem && number !== +this.rounded && number !== this.scanned;
    Object.assign(this, { text, problem, value: this.isEdited ? number : this.scanned });
    for (const { input } of this.fields) input.classList.toggle("changed", this.isEdited);
  }
}

for (const input of all("[data-rate]")) {
  const rate = (rates[input.dataset.rate] ??= new Rate(input));
  const field = new NumberField(input, {
    least: 0,
    most: 1e6,
    step: (value, direction) =>
      value ? proportionalStep(value, direction) : direction * (+rate.rounded || 0.01),
    onEdit: (text) => setRates((each) => (each === rate ? text : each.text)),
  });
  rate.fields.push(field);
}
for (const rate of rates) rate.set(rate.rounded);

const team = new NumberField(one("#team"), {
  least: 0.1,
  most: 1000,
  step: (value, direction) =>
    value + direction / 20 < 1 ? value + direction / 10 : Math.round(value + direction),
  onEdit: setTeam,
});

function setTeam(text) {
  team.show(text);
  const { low, likely, high } = range(chosenTarget(), "tuned");
  const each = (value) => weeks(value / team.number);
  one("#calendar b").textContent = team.problem ? "–" : each(likely);
  one("#calendar span").textContent = team.problem ? "" : `${each(low)} to ${each(high)}`;
}

function setRates(textOf) {
  const changed = rates.filter((rate) => textOf(rate) !== rate.text);
  for (const rate of changed) rate.set(textOf(rate));
  if (changed.length) reprice();
  const bad = rates.filter((rate) => rate.problem).map((rate) => rate.key);
  const isEdited = rates.some((rate) => rate.isEdited);
  one(".edited").hidden = !isEdited;
  one("#bad-rate").hidden = !bad.length;
  one("#bad-rate").textContent = `To save the rates, correct ${bad.join(", ")}.`;
  one("#reset-rates").disabled = !isEdited && !bad.length;
  one("#save-rates").disabled = bad.length > 0;
  dispatchEvent(new Event("viewchange"));
}

// The file also holds all of the cost model that the report was made with.
function costModel() {
  const values = new Map(Object.entries(JSON.parse(one("#ledger").dataset.costModel)));
  for (const { key, value, isEdited, rounded } of rates) {
    values.set(key, isEdited ? `${value}  # was ${rounded}` : value);
  }
  const quoted = (part) => (/^[\w-]+$/.test(part) ? part : JSON.stringify(part));
  const lines = [...values].map(
    ([key, value]) => `${key.split(".").map(quoted).join(".")} = ${value}`,
  );
  const head = ["# Rates in engineer-weeks, for `cudascope --cost-model`.", "version = 1", ""];
  return [...head, ...lines.sort(), ""].join("\n");
}

viewParts.push({
  isEdit: true,
  save(parameters) {
    for (const rate of rates) if (rate.text !== rate.rounded) parameters.set(rate.key, rate.text);
    if (team.input.value !== team.input.defaultValue) parameters.set("team", team.input.value);
  },
  restore(parameters) {
    team.show(parameters.get("team") ?? team.input.defaultValue);
    setRates((rate) => parameters.get(rate.key) ?? rate.rounded);
  },
});

addEventListener("viewchange", () => setTeam(team.input.value));
one("#save-rates").addEventListener("click", () => {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([costModel()], { type: "application/toml" }));
  link.download = "cost-model.toml";
  link.click();
});
one("#reset-rates").addEventListener("click", () => {
  setRates((rate) => rate.rounded);
  remember();
});
