// One image's card: its pictures zoom together, and a class can be found and named on them.

class Card {
  constructor(article) {
    const { width, height, aspect, grain, depth, columns, slices } = JSON.parse(article.dataset.sheet);
    Object.assign(this, { article, depth, columns, slices, slice: slices.length >> 1 });
    this.camera = new Camera(width, height, { aspect, grain });
    this.runs = [...article.querySelectorAll(".run")];
    this.picture = article.querySelector(".picture img").src;
    this.maps = this.runs.map((run) => run.querySelector(".map img").src);
    this.panes = new Map(); // by run, made when it is first shown
    this.chooser = article.querySelector("header select");
    this.chooser?.addEventListener("change", () => this.show(this.chooser.selectedIndex));
    this.beside = -1; // the run in the left pane, or the image
    this.show(0);
  }

  show(index) {
    this.runs.forEach((run, other) => (run.hidden = other !== index));
    this.index = index;
    const run = this.runs[index];
    if (!this.panes.has(run)) this.panes.set(run, this.prepare(run));
    this.showSliders();
    this.showBeside(this.beside);
  }

  prepare(run) {
    for (const backdrop of run.querySelectorAll("img.backdrop")) backdrop.src = this.picture;
    for (const row of run.querySelectorAll(".legend tbody tr")) {
      const name = row.cells[1];
      name.append(element("button", { "aria-pressed": false }, ...name.childNodes));
      row.onclick = () => this.light(run, row);
    }
    if (this.chooser) {
      const options = [...this.chooser.options].map(({ text }) => new Option(text));
      const beside = element("select", { "aria-label": "Compare with" }, new Option(run.querySelector(".picture figcaption").textContent), ...options);
      beside.onchange = () => this.showBeside(beside.selectedIndex - 1);
      run.querySelector(".picture figcaption").replaceChildren(beside);
    }
    return [...run.querySelectorAll(".panes")].map((root) => {
      const onDraw = (frame) => {
        for (const side of ["left", "top", "width", "height"]) root.style.setProperty(`--${side}`, `${frame[side]}px`);
        root.classList.toggle("coarse", frame.across * this.camera.grain * devicePixelRatio >= 1);
      };
      const panes = new Panes(root, this.camera, { onDraw, onPick: () => this.tell() });
      panes.tools.append(element("output", { className: "told" }), element("small", { className: "keys" }, KEYS_HELP));
      return panes;
    });
  }

  showBeside(index) {
    this.beside = index;
    const figure = this.runs[this.index].querySelector(".picture");
    figure.querySelector("img").src = this.maps[index] ?? this.picture;
    if (this.chooser) figure.querySelector("select").selectedIndex = index + 1;
    this.tell();
  }

  showSliders(except) {
    for (const panes of this.panes.get(this.runs[this.index])) {
      if (panes !== except) panes.showSlices(this.slices, this.depth, this.slice, (slice) => this.step(slice, panes));
    }
  }

  step(slice, panes) {
    this.slice = slice;
    this.showSliders(panes);
    this.article.style.setProperty("--column", slice % this.columns);
    this.article.style.setProperty("--row", Math.floor(slice / this.columns));
    this.tell();
  }

  // Names the class of the marked pixel.
  async tell() {
    const run = this.runs[this.index];
    const outputs = run.querySelectorAll(".told");
    if (!this.camera.mark) {
      for (const output of outputs) output.replaceChildren(element("small", {}, "Click a place for its class"));
      return;
    }
    const legendOf = (index) => this.runs[index].querySelectorAll(".legend tbody tr");
    const found = await this.lookUp(this.maps[this.index], legendOf(this.index));
    const parts = [["", found]];
    if (this.beside >= 0) parts.push(["left: ", await this.lookUp(this.maps[this.beside], legendOf(this.beside))]);
    const reference = run.querySelector(".reference img:not(.backdrop)");
    if (reference && run.querySelector(".key")) parts.push(["reference: ", await this.lookUp(reference.src, run.querySelectorAll(".key tbody tr"))]);
    for (const row of legendOf(this.index)) row.classList.toggle("found", Boolean(found?.includes(row)));
    for (const output of outputs) {
      output.replaceChildren(...parts.map(([lead, rows]) => element("span", {}, lead, ...describeRows(rows))));
    }
  }

  // The rows of a legend that have the marked pixel's colour, or null if it is clear.
  async lookUp(source, rows) {
    const { mark, width, height } = this.camera;
    const sheet = await loaded(source);
    const across = ((this.slice % this.columns) + (mark.x + 0.5) / width) / this.columns;
    const down = (Math.floor(this.slice / this.columns) + (mark.y + 0.5) / height) / Math.ceil(this.slices.length / this.columns);
    const pixel = readPixels(sheet, Math.floor(across * sheet.width), Math.floor(down * sheet.height), 1, 1).getUint32(0);
    return pixel & 0xff ? [...rows].filter((row) => colourOf(row) === pixel >>> 8) : null;
  }

  // Lights up the class in this row of a legend, and dims the rest. A second time undoes it.
  async light(run, row) {
    const map = run.querySelector(".map img");
    const source = this.maps[this.runs.indexOf(run)];
    const button = row.querySelector("button");
    const wasLit = button.matches('[aria-pressed="true"]');
    for (const each of run.querySelectorAll(".legend button")) each.setAttribute("aria-pressed", each === button && !wasLit);
    const sheet = await loaded(source);
    if (wasLit) {
      map.src = source;
      return;
    }
    const { width, height } = sheet;
    const [pixels, colour] = [readPixels(sheet, 0, 0, width, height), colourOf(row)];
    map.src = paint(element("canvas", { width, height }), (index) => {
      const pixel = pixels.getUint32(4 * index);
      return pixel & 0xff ? litOrDimmed(pixel >>> 8, pixel >>> 8 === colour) : -1;
    }).toDataURL();
    map.closest(".view").scrollIntoView({ block: "nearest" });
  }
}

function colourOf(row) {
  return parseColour(row.style.getPropertyValue("--c"));
}

function describeRows(rows) {
  if (!rows?.length) return [rows ? "a class that is not listed" : "no data"];
  const names = rows.map((row) => row.querySelector(".named").textContent);
  return [swatch(rows[0].style.getPropertyValue("--c")), element("b", {}, names.join(" or "))];
}

async function loaded(src) {
  const image = element("img", { src });
  await image.decode();
  return image;
}

function readPixels(image, left, top, width, height) {
  const context = element("canvas", { width, height }).getContext("2d", { willReadFrequently: true });
  context.drawImage(image, -left, -top);
  return new DataView(context.getImageData(0, 0, width, height).data.buffer);
}
