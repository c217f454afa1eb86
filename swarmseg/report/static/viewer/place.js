// What is known of the picked pixel: its class, how sure the model is of it, and its spectrum.

class Place {
  constructor(told) {
    Object.assign(this, { told, position: document.getElementById("position"), found: null });
    [this.panel, this.bands] = document.getElementById("place").children;
  }

  // Resolves to the pixel's label, or to nothing if another pixel was picked meanwhile.
  async look(query, beside, onMore) {
    const asked = (this.asked = {});
    const [found, other] = await Promise.all([ask("place", query), beside && ask("place", { ...query, run: beside })]);
    if (asked !== this.asked) return undefined;
    this.found = { ...found, query, other: other?.label };
    // The first of these loads the model's kernels, which the class and spectrum do not wait for.
    const memberships = found.label ? ask("memberships", query).catch(() => null) : Promise.resolve(null);
    memberships.then((shares) => {
      if (asked !== this.asked) return;
      this.found.memberships = shares;
      onMore();
    });
    return found.label;
  }

  forget() {
    this.found = this.asked = null;
  }

  show(draft, besideDraft, bandNames) {
    const { found } = this;
    if (!found) {
      this.panel.replaceChildren(element("p", { className: "hint" }, "Click a place for its class, confidence and spectrum."));
      this.position.textContent = this.told.textContent = this.bands.textContent = "";
      return;
    }
    const { row, column } = found.query;
    this.position.textContent = `column ${counted(column)}, row ${counted(row)}`;
    const [sureness, rival] = this.confidence(draft);
    this.told.replaceChildren(...draft.describe(found.label), sureness ? ` · ${sureness}` : "");
    const lines = [
      [...draft.describe(found.label), sureness ? ` · confidence ${sureness}` : ""],
      rival,
      besideDraft && found.other !== undefined && ["On the left: ", ...besideDraft.describe(found.other)],
      found.location && [element("small", {}, found.location)],
    ];
    this.panel.replaceChildren(...lines.filter(Boolean).map((line) => element("p", {}, ...line)));
    if (this.drawn !== found) this.bands.replaceChildren(...(found.values ? this.spectrum(bandNames) : []));
    this.drawn = found;
  }

  // The membership of the pixel's class, with those merged into it, and the likeliest other class.
  confidence(draft) {
    const { label, memberships } = this.found;
    if (memberships === undefined && label) return ["…"];
    if (memberships?.length !== draft.numbers.length) return [];
    const [shares, numbers] = [new Map(), draft.numbers];
    memberships.forEach((share, index) => shares.set(draft.target(numbers[index]), share + (shares.get(draft.target(numbers[index])) ?? 0)));
    const own = draft.target(label);
    const [rival] = [...shares].filter(([number]) => number !== own).sort((a, b) => b[1] - a[1]);
    return [percent(shares.get(own)), rival?.[1] >= 0.01 && [element("small", {}, "or "), ...draft.describe(rival[0]), ` · ${percent(rival[1])}`]];
  }

  spectrum(bandNames) {
    const { values, means, chart, key } = this.found;
    const cells = (tag, ...texts) => element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
    const rows = bandNames.map((name, band) => cells("td", name, values[band], means?.[band] ?? ""));
    const table = element("table", {}, cells("th", "Band", "Here", "Class mean"), ...rows);
    if (!chart) return [table];
    const entries = key.flatMap(([colour, text]) => [swatch(colour), element("span", {}, text)]);
    const ontoggle = ({ target }) => (this.showsValues = target.open);
    const details = element("details", { open: this.showsValues, ontoggle }, element("summary", {}, "Values"), table);
    return [element("p", { className: "chart-key hint" }, ...entries), ...drawingsOf(chart), details];
  }
}

// The server draws with the report's charts, which escape every name.
function drawingsOf(chart = "") {
  return new DOMParser().parseFromString(chart, "text/html").querySelectorAll("svg");
}
