// Teaching: questions, the brush and the eraser, and the map that the labels so far give.

const BRUSH_SPACING = 16; // screen pixels between the labels of a stroke, and the eraser's reach
const ANSWERS_IN_THE_CURVE = 30;
const SURE = 35; // the doubt, out of 255, of a pixel that has only one likely class

class Teaching extends Answering {
  placeRoute = "guess";
  saveTitle = "Save the whole map";

  constructor(viewer) {
    super(viewer, "lessons");
    const button = (text, key, onclick) => element("button", { "aria-pressed": false, title: `Key: ${key}`, onclick }, text);
    this.buttons = {
      brush: button("Brush", "B", () => this.take("brush")),
      eraser: button("Erase", "E", () => this.take("eraser")),
      doubt: button("Doubt", "D", () => this.toggleDoubt()),
    };
    viewer.panes.swipeButton.after(element("span", { className: "in-teach" }, ...Object.values(this.buttons)));
    byId("suspects").onclick = () => this.visitSuspect();
    this.stroke = [];
  }

  get canSave() {
    return Boolean(this.state?.palette) && !this.state.is_saved;
  }

  get status() {
    if (!this.state?.answers.length) return [];
    return [this.state.is_saved ? "The saved map has all your answers." : `Your answers are in \`${this.state.file}\`.`];
  }

  keys() {
    const erase = () => this.pixel && this.change([[...this.pixel, null]]);
    const tools = { b: () => this.take("brush"), e: () => this.take("eraser"), d: () => this.toggleDoubt() };
    return { ...super.keys(), ...tools, w: () => this.visitSuspect(), delete: erase, backspace: erase };
  }

  question() {
    this.take(null);
    return ask("question", this.viewer.query);
  }

  async answer(name) {
    if (this.tool !== "brush") return super.answer(name);
    if (name && !this.spellingOf(name)) this.names.push(name);
    this.paint = this.spellingOf(name) ?? this.paint;
    return this.show();
  }

  pick({ x, y }, event) {
    if (this.tool && event.type !== "keydown") return;
    if (this.tool) {
      this.touch({ x, y });
      this.lift();
    } else {
      Object.assign(this, { isAsking: false, pixel: this.pixelAt({ x, y }) });
      this.tell();
    }
  }

  pixelAt({ x, y }) {
    return [this.viewer.slice * this.viewer.image.height + Math.floor(y), Math.floor(x)];
  }

  // Takes up the brush or the eraser, or puts it down again.
  take(tool) {
    this.tool = tool === this.tool ? null : tool;
    this.paint = this.tool === "brush" ? (this.answers?.get(`${this.pixel}`) || this.names[0]) : null;
    for (const each of ["brush", "eraser"]) this.buttons[each].setAttribute("aria-pressed", each === this.tool);
    this.viewer.panes.brush = this.tool && this;
    this.show();
  }

  toggleDoubt() {
    this.showsDoubt = !this.showsDoubt;
    this.buttons.doubt.setAttribute("aria-pressed", this.showsDoubt);
    byId("live").textContent = this.showsDoubt ? "Yellow where the map is unsure" : "The map from your answers";
    this.viewer.showSources();
  }

  visitSuspect() {
    const suspects = this.state?.suspects ?? [];
    const index = suspects.findIndex((pixel) => `${pixel}` === `${this.pixel}`);
    this.isAsking = false;
    if (suspects.length) this.goTo(suspects[(index + 1) % suspects.length]);
  }

  // A stroke is a row of labels, so that each can be erased and any GIS shows them.
  touch(place) {
    const { panes } = this.viewer;
    const spacing = Math.max(1, BRUSH_SPACING / panes.camera.frame(panes.size).across) / (this.tool === "eraser" ? 2 : 1);
    const last = this.stroke.at(-1);
    const length = last ? Math.hypot(place.x - last.x, place.y - last.y) : 0;
    if (!last) this.stroke.push(place);
    for (let along = spacing; along <= length; along += spacing) {
      this.stroke.push({ x: last.x + ((place.x - last.x) * along) / length, y: last.y + ((place.y - last.y) * along) / length });
    }
    this.reach = Math.max(1.5 * spacing, 1);
    panes.redraw();
  }

  lift(isCancelled = false) {
    const touched = this.stroke.splice(0).filter((place) => this.viewer.panes.camera.contains(place)).map((place) => this.pixelAt(place));
    const isNear = ([row, column]) => touched.some((pixel) => Math.hypot(pixel[0] - row, pixel[1] - column) <= this.reach);
    const pixels = this.tool === "eraser" ? this.inSlice(this.state.answers).filter(isNear) : touched;
    if (isCancelled || (this.tool === "brush" && !this.paint)) return;
    if (pixels.length) this.change(pixels.map(([row, column]) => [row, column, this.paint])).then(() => this.tell());
    else if (this.inSlice(this.state.labels).some(isNear)) {
      this.viewer.saving.say(["That label is in a file of your own, which the viewer never changes. Another class at the same place overrules or cancels it."]);
    }
  }

  inSlice(places = []) {
    return places.filter(([row]) => Math.floor(row / this.viewer.image.height) === this.viewer.slice);
  }

  // The map in view, once there are two classes. Each value is a class plus 256 times its doubt.
  source(saved) {
    if (!this.state?.palette) return saved;
    const colours = [-1, ...this.state.palette.map(parseColour)];
    const palette = new Int32Array(2 ** 16).map((_, value) => {
      const colour = colours[value & 255] ?? -1;
      return this.showsDoubt && colour >= 0 ? blend(litOrDimmed(colour), LIT, clamp(((value >> 8) - SURE) / (255 - SURE), 0, 1)) : colour;
    });
    return { route: "preview", query: { image: saved.query.image, slice: saved.query.slice, version: this.state.version }, palette };
  }

  drawOver(context, frame) {
    if (!this.state) return;
    const { labels, answers, suspects, colours } = this.state;
    const dot = ([row, column], radius, fill, line = "#fff") => {
      const [x, y] = [frame.left + (column + 0.5) * frame.across, frame.top + ((row % this.viewer.image.height) + 0.5) * frame.down];
      if (!fill || `${row},${column}` !== `${this.pixel}`) circle(context, x, y, radius, fill, line);
    };
    for (const label of this.inSlice(labels)) dot(label, label[3] ? 4.5 : 1.5, colours[label[2]]);
    for (const answer of this.inSlice(answers)) if (!answer[2]) dot(answer, 3, UNKNOWN);
    for (const suspect of this.inSlice(suspects)) dot(suspect, 10, null, "#ff2d55");
    for (const place of this.stroke) dot(this.pixelAt(place), 4.5, this.paint ? this.colourOf(this.paint) : null);
  }

  describe(found) {
    if (!found) return this.state && !this.pixel ? ["No place is left to ask about. Click one to label it."] : [];
    if (!found.chances.length) return [this.state?.palette ? "There is no data here." : "The map starts to learn once you have named two classes."];
    const likely = found.chances.slice(0, 2).filter(([share], index) => !index || share > 0.15);
    const parts = likely.map(([share, name], index) => [index ? " or " : "Guess: ", swatch(this.colourOf(name)), element("b", {}, name), ` ${Math.round(100 * share)}%`]);
    return parts.flat();
  }

  show() {
    super.show();
    if (!this.isShown) return;
    const { answers = [], suspects = [], changes = [], notes = [] } = this.state ?? {};
    byId("question").textContent = { brush: "Choose a class, and paint it", eraser: "Drag over labels to erase them" }[this.tool] ?? "What is in the square?";
    byId("tally").textContent = answers.length ? `${counted(answers.length)} answered` : "";
    byId("suspects").hidden = !suspects.length;
    byId("suspects").lastChild.textContent = ` ${suspects.length} ${suspects.length > 1 ? "labels look" : "label looks"} wrong`;
    byId("guide").replaceChildren(...(this.names.length > 1 || !answers.length ? notes : []).map((note) => prose(note, "hint")));
    this.showCurve(changes.slice(-ANSWERS_IN_THE_CURVE));
  }

  showCurve(changes) {
    const curve = byId("curve");
    const bars = changes.map((share) => element("i", { title: percent(share), style: `height: ${Math.max(2, 100 * Math.sqrt(Math.min(5 * share, 1)))}%` }));
    const recent = changes.slice(-5);
    const mean = recent.reduce((sum, share) => sum + share / recent.length, 0);
    curve.hidden = !changes.length;
    curve.firstElementChild.replaceChildren(...bars);
    curve.lastElementChild.textContent = `Lately an answer changes ${percent(mean)} of the map.`;
  }
}

function circle(context, x, y, radius, fill, line) {
  const density = devicePixelRatio;
  context.beginPath();
  context.arc(x * density, y * density, radius * density, 0, 2 * Math.PI);
  for (const [strokeStyle, width] of [["#000a", 4.5], [line, 3]]) {
    Object.assign(context, { strokeStyle, lineWidth: (width * density * Math.min(radius, 4)) / 4 }).stroke();
  }
  if (fill) Object.assign(context, { fillStyle: fill }).fill();
}

function blend(from, to, share) {
  const channel = (shift) => Math.round((1 - share) * ((from >> shift) & 255) + share * ((to >> shift) & 255)) << shift;
  return channel(16) | channel(8) | channel(0);
}
