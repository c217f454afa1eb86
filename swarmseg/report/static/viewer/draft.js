// A map's legend with the edits that are not saved yet.

class Draft {
  // `edits` are cells by class and column, as legend.csv would hold them. The browser keeps them
  // under `key`, with the cells that they replaced, so that they outlast a reload or a restart.
  constructor(map, key = null) {
    Object.assign(this, { map, key, edits: {}, replaced: {} });
    this.byNumber = Object.fromEntries(map.classes.map((row) => [row.number, row])); // labels may skip numbers
    const kept = key && JSON.parse(localStorage.getItem(key));
    for (const [number, cells] of Object.entries(kept?.edits ?? {})) {
      for (const [column, text] of Object.entries(cells)) if (this.byNumber[number]) this.put(number, column, text);
    }
    this.replaced = kept?.replaced ?? {};
  }

  get numbers() {
    return this.map.classes.map(({ number }) => number);
  }

  get changes() {
    return Object.keys(this.edits).length;
  }

  cell(number, column) {
    return this.edits[number]?.[column] ?? this.byNumber[number][column];
  }

  set(number, column, text) {
    this.put(number, column, text);
    this.replaced[number] = { ...this.replaced[number], [column]: this.byNumber[number][column] };
    localStorage.setItem(this.key, JSON.stringify({ edits: this.edits, replaced: this.replaced }));
  }

  forget() {
    localStorage.removeItem(this.key);
  }

  // The edited columns of a class that have been changed on disk too.
  clashes(number) {
    const isChanged = (column) => this.replaced[number][column] !== this.byNumber[number][column];
    return this.map.restriction ? [] : Object.keys(this.edits[number] ?? {}).filter(isChanged);
  }

  // The class that had this one's name first.
  namesake(number) {
    const isAlike = (other) => this.target(other) === other && this.name(other).toLowerCase() === this.name(number).toLowerCase();
    const alike = this.numbers.filter(isAlike);
    const first = alike.find((other) => !this.edits[other]?.name) ?? alike[0];
    return alike.includes(number) && first !== number ? first : null;
  }

  put(number, column, text) {
    const cells = { ...this.edits[number], [column]: text };
    if (text === this.byNumber[number][column]) delete cells[column];
    this.edits[number] = cells;
    if (!Object.keys(cells).length) delete this.edits[number];
  }

  name(number) {
    return this.cell(number, "name").trim() || `class ${number}`;
  }

  // The class that this one's pixels end up in.
  target(number) {
    const seen = new Set();
    while (this.cell(number, "merge_into") && !seen.has(number)) {
      seen.add(number);
      number = Number(this.cell(number, "merge_into"));
    }
    return number;
  }

  // A colour for each label, with one class lit up if it is given.
  palette(lit = null) {
    const colours = Array(Math.max(...this.numbers) + 1).fill(-1);
    for (const number of this.numbers) {
      const target = this.target(number);
      const colour = parseColour(this.cell(target, "colour"));
      colours[number] = lit ? litOrDimmed(colour, target === this.target(lit)) : colour;
    }
    return colours;
  }

  // A swatch and the name for a label on the map.
  describe(label) {
    if (!this.byNumber[label]) return ["no data"];
    const target = this.target(label);
    return [swatch(this.cell(target, "colour")), element("b", {}, this.name(target))];
  }
}
