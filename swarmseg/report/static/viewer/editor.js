// The list of classes, in which they are lit up, named, coloured, merged and split.

const PARTS_OFFERED = 8;

class Editor {
  constructor(list, onChange) {
    Object.assign(this, { list, onChange, lit: null, rows: new Map() });
  }

  show(draft) {
    const focused = document.activeElement?.getAttribute("aria-label");
    this.draft = draft;
    if (!draft.numbers.includes(this.lit)) this.lit = null;
    const isMerged = (number) => draft.target(number) !== number;
    const numbers = draft.numbers.sort((a, b) => isMerged(a) - isMerged(b));
    this.rows = new Map(numbers.map((number) => [number, this.makeRow(number)]));
    this.list.replaceChildren(...[...this.rows.values()].map(({ item }) => item));
    this.update();
    [...this.list.querySelectorAll("[aria-label]")].find((each) => each.getAttribute("aria-label") === focused)?.focus();
  }

  makeRow(number) {
    const input = (type, column, label) => {
      const made = element("input", { type, value: this.draft.cell(number, column), "aria-label": `${label} of class ${number}` });
      made.oninput = () => this.edit(number, column, made.value);
      return made;
    };
    const button = (className, label, onclick, ...text) =>
      element("button", { className: `icon ${className}`, "aria-label": `${label} class ${number}`, title: label, onclick }, ...text);
    const row = {
      colour: input("color", "colour", "Colour"),
      name: Object.assign(input("text", "name", "Name"), { placeholder: `class ${number}`, autocomplete: "off", maxLength: 200 }),
      size: element("span", { className: "size" }),
      light: button("light", "Light up", () => this.light(this.lit === number ? null : number)),
      opener: button("opener", "Merge or split", () => this.toggleMore(number), "⋯"),
      fate: element("span", { className: "fate" }),
    };
    row.item = element("li", {}, element("span", { className: "number" }, number), ...Object.values(row));
    row.name.onfocus = () => row.name.value === `class ${number}` && row.name.select();
    row.name.onkeydown = ({ key, isComposing }) => {
      if (key === "Enter" && !isComposing) [...this.rows].find(([next, { name }]) => next > number && !name.disabled)?.[1].name.focus();
    };
    return row;
  }

  toggleMore(number) {
    const { item } = this.rows.get(number);
    const wasOpen = item.querySelector(".more");
    this.list.querySelector(".more")?.remove();
    if (!wasOpen) {
      const choice = (column, label, options) => {
        const select = element("select", { name: column }, ...options);
        select.value = this.draft.cell(number, column);
        select.onchange = () => this.edit(number, column, select.value);
        return element("label", {}, label, select);
      };
      const [merged, split] = ["merge_into", "split"].map((column) => this.draft.cell(number, column));
      const others = this.draft.numbers.filter((other) => this.draft.target(other) === other || `${other}` === merged);
      const counts = Array.from({ length: Math.max(PARTS_OFFERED, Number(split)) - 1 }, (_, index) => index + 2);
      item.append(
        element(
          "div",
          { className: "more" },
          choice("merge_into", "Merge into", [new Option("no other class", ""), ...others.filter((other) => other !== number).map((other) => new Option("", other))]),
          choice("split", "Split into", [new Option("keep it whole", ""), ...counts.map((count) => new Option(`${count} classes`, count))]),
        ),
      );
      item.scrollIntoView({ block: "nearest" });
    }
    this.update();
  }

  edit(number, column, text) {
    this.draft.set(number, column, text);
    this.update();
    this.onChange();
  }

  light(number) {
    this.lit = number;
    this.update();
    this.onChange();
  }

  // Marks the row of the class at a picked place.
  find(label) {
    const number = this.rows.has(label) ? this.draft.target(label) : null;
    for (const [other, { item }] of this.rows) item.classList.toggle("found", other === number);
    this.found = this.rows.get(number);
    this.found?.item.scrollIntoView({ block: "nearest" });
  }

  // On the pictures, a letter starts to name the picked class if it has no name, and F2 renames it.
  onKey({ key }) {
    const name = this.found?.name;
    if (name && (key === "F2" || (/^\p{L}$/u.test(key) && [name.placeholder, ""].includes(name.value)))) name.focus();
  }

  // What Escape undoes.
  relax() {
    this.list.querySelector(".more")?.remove();
    this.find(null);
    this.light(null);
  }

  update() {
    const { draft } = this;
    const { classes, unit, is_estimated: isEstimated, restriction } = draft.map;
    const totals = new Map();
    for (const { number, size } of classes) totals.set(draft.target(number), size + (totals.get(draft.target(number)) ?? 0));
    const sum = [...totals.values()].reduce((a, b) => a + b);
    const decimals = Math.max(0, 3 - Math.floor(Math.log10(Math.max(...totals.values()) || 1)));
    for (const [number, row] of this.rows) {
      const isMerged = draft.target(number) !== number;
      const size = totals.get(number);
      const amount = unit ? size?.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals }) : null;
      row.size.textContent = isMerged ? "" : (amount ?? `${isEstimated ? "≈" : ""}${percent(size / sum)}`);
      row.size.title = isMerged ? "" : percent(size / sum);
      row.item.classList.toggle("merged", isMerged);
      row.item.classList.toggle("changed", number in draft.edits);
      row.colour.value = draft.cell(draft.target(number), "colour");
      row.name.disabled = row.colour.disabled = isMerged || Boolean(restriction);
      row.opener.disabled = Boolean(restriction);
      row.opener.setAttribute("aria-expanded", Boolean(row.item.querySelector(".more")));
      row.light.setAttribute("aria-pressed", this.lit === number);
      row.fate.replaceChildren(this.fateOf(number), ...this.offersFor(number));
    }
    for (const option of this.list.querySelectorAll('[name="merge_into"] option:not([value=""])')) {
      option.text = `${option.value}: ${draft.name(Number(option.value))}`;
    }
  }

  offersFor(number) {
    const { draft } = this;
    const offer = (text, action, column, value) => {
      const onclick = () => {
        this.rows.get(number).name.value = column === "name" ? value : draft.cell(number, "name");
        this.edit(number, column, value);
        this.rows.get(number).opener.focus();
      };
      return element("p", { className: "offer" }, text, " ", element("button", { onclick }, action));
    };
    const offers = draft.clashes(number).map((column) => {
      const theirs = draft.byNumber[number][column];
      return offer(`In legend.csv, ${column} is now “${theirs}”.`, "Use that", column, theirs);
    });
    const namesake = !draft.map.restriction && draft.namesake(number);
    return namesake ? [...offers, offer(`Class ${namesake} has this name too.`, "Merge them", "merge_into", `${namesake}`)] : offers;
  }

  fateOf(number) {
    const { draft } = this;
    const [target, edits, parts] = [draft.target(number), draft.edits[number] ?? {}, draft.cell(number, "split")];
    const { cut_from: parent } = draft.byNumber[number];
    const isCut = draft.map.classes.some((each) => each.cut_from === number);
    return [
      target !== number && `merged into ${draft.name(target)}`,
      edits.merge_into === "" && "comes back when you save",
      parts && (isCut && !("split" in edits) ? `split into ${parts}` : `splits into ${parts} when you save`),
      !parts && isCut && "its parts rejoin when you save",
      parent && `split from class ${parent}`,
    ].filter(Boolean).join(" · ");
  }
}
