// Fields for numbers. A browser's own kind drops a typed comma, and so reads 1,5 as 15.

const NUMBER = /^(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

class NumberField {
  // `step` gives the number that an arrow key leads to, and `onEdit` is called after each edit.
  constructor(input, { least, most, step, onEdit }) {
    Object.assign(this, { input, least, most });
    input.disabled = false;
    input.addEventListener("input", () => {
      onEdit(input.value);
      remember();
    });
    input.addEventListener("keydown", (event) => {
      const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      const next = step(this.problem ? +input.defaultValue : this.number, direction);
      onEdit(String(Math.min(Math.max(+next.toPrecision(10), least), most)));
      (event.repeat ? rememberSoon : remember)();
    });
  }

  get number() {
    return Number(this.input.value);
  }

  get problem() {
    const text = this.input.value.trim();
    if (text.includes(",")) return "Use a point for decimals, as in 1.5, and no commas.";
    const isFit = NUMBER.test(text) && this.number >= this.least && this.number <= this.most;
    return isFit ? "" : `Enter a number from ${this.least} to ${this.most.toLocaleString("en")}.`;
  }

  // Puts the text in the field, and says beside it what is wrong and what counts meanwhile.
  show(text, meanwhile = "") {
    const { input } = this;
    if (input.value !== text) input.value = text;
    input.style.setProperty("--length", text.length);
    input.ariaInvalid = String(!!this.problem);
    const message = this.problem && `${this.problem} ${meanwhile}`.trim();
    if ((this.error?.textContent ?? "") === message) return;
    this.error?.remove();
    this.error = null;
    if (!message) return;
    this.error = Object.assign(document.createElement("span"), {
      className: "error",
      textContent: message,
    });
    this.error.setAttribute("role", "alert");
    input.closest("td, dd").append(this.error);
  }
}

// One in the second significant digit, so that a step suits 0.0004 as well as 40.
function proportionalStep(value, direction) {
  const leading = Math.floor(Math.log10(value) + direction * 1e-9);
  return value + direction * 10 ** (leading - 1);
}
