// What teaching and checking share: a place close up, the classes to answer with, and undoing.
// A pixel is [row, column], and a volume's rows count through all its slices.

const CLOSE_UP_PIXEL = 7; // screen pixels
const SMALLEST_PIXEL_IN_CONTEXT = 2;
const UNKNOWN = "#9aa5b4";

function byId(id) {
  return document.getElementById(id);
}

class Answering {
  // `route` is where its state comes from, and where its answers go.
  constructor(viewer, route) {
    Object.assign(this, { viewer, route, queue: Promise.resolve() });
    this.reset();
  }

  reset() {
    Object.assign(this, { state: null, pixel: null, names: [], done: [], undone: [], isAsking: false, hasZoomed: false });
  }

  get isShown() {
    return this.viewer.mode === this;
  }

  // Requests go one after another, so that no answer overtakes an earlier one.
  inTurn(work) {
    this.queue = this.queue.then(() => this.viewer.attempt(work()));
    return this.queue;
  }

  async open() {
    byId("guess").textContent = "Preparing…";
    byId("answering").setAttribute("aria-busy", true);
    this.show();
    await this.catchUp();
    await (this.pixel ? this.goTo(this.pixel) : this.next());
  }

  catchUp() {
    return this.inTurn(() => this.fetch());
  }

  async fetch(changes, query = this.viewer.query) {
    const state = await ask(this.route, query, changes && { changes });
    if (query.image !== this.viewer.query.image) return;
    this.state = state;
    this.answers = new Map(state.answers.map(([row, column, name]) => [`${row},${column}`, name]));
    // A class keeps its key, whatever is added or undone later.
    const { classes } = this.viewer.draft.map;
    const typed = classes.filter(({ name, number, merge_into: target }) => name !== `class ${number}` && !target);
    for (const name of [...this.answers.values(), ...(state.offered ?? state.names ?? []), ...typed.map(({ name }) => name)]) {
      if (name && !this.spellingOf(name)) this.names.push(name);
    }
    if (this.isShown) this.viewer.refresh();
  }

  spellingOf(name) {
    return this.names.find((known) => known.toLowerCase() === name.toLowerCase());
  }

  colourOf(name) {
    const saved = this.viewer.draft.map.classes.find((each) => each.name === name && !each.merge_into);
    return this.state.colours?.[this.state.names.indexOf(name)] ?? saved?.colour ?? UNKNOWN;
  }

  // Changes are [row, column, name]. The name "" is "cannot tell", and null takes an answer back.
  change(changes, history = this.done) {
    const { query } = this.viewer;
    if (history === this.done && changes !== this.redoing) this.undone = [];
    return this.inTurn(async () => {
      const before = changes.map(([row, column]) => [row, column, this.answers.get(`${row},${column}`) ?? null]);
      await this.fetch(changes, query);
      history.push(before);
      if (this.isShown) this.show();
    });
  }

  async answer(name) {
    if (!this.pixel || this.isWaiting) return;
    this.isWaiting = true; // or a second key would answer for the same place
    byId("answering").setAttribute("aria-busy", true);
    const count = this.done.length;
    await this.change([[...this.pixel, this.spellingOf(name) ?? name]]);
    if (this.isAsking && this.done.length > count) await this.inTurn(async () => (this.pixel = await this.question()));
    this.isWaiting = false;
    await (this.isAsking ? this.goTo(this.pixel) : this.tell());
  }

  async undo(isRedo = false) {
    await this.queue;
    const changes = (isRedo ? this.undone : this.done).pop();
    if (!changes) return;
    this.redoing = changes;
    await this.change(changes, isRedo ? this.done : this.undone);
    await (changes.length === 1 ? this.goTo(changes[0].slice(0, 2)) : this.tell());
  }

  async next() {
    this.isAsking = true;
    byId("answering").setAttribute("aria-busy", true);
    await this.inTurn(async () => (this.pixel = await this.question()));
    await this.goTo(this.pixel);
  }

  // Brings a pixel into the middle. After the first, the zoom is the user's to choose.
  async goTo(pixel) {
    if (!this.isShown) return;
    const { panes, image } = this.viewer;
    const { camera, size } = panes;
    this.pixel = pixel;
    if (pixel) {
      const mark = { x: pixel[1], y: pixel[0] % image.height };
      const least = this.hasZoomed ? 1 : SMALLEST_PIXEL_IN_CONTEXT / camera.fitting(size);
      camera.set({ mark, x: mark.x + 0.5, y: mark.y + 0.5, zoom: Math.max(camera.zoom, least) });
      this.hasZoomed = true;
      panes.setKeyed(false); // the cross would hide the pixel
      this.viewer.showSlice(Math.floor(pixel[0] / image.height));
    } else camera.set({ mark: null });
    await this.tell();
  }

  // Shows the spectrum of the place and, in teaching, the present guess.
  async tell() {
    const { pixel, viewer } = this;
    this.show();
    byId("answering").setAttribute("aria-busy", Boolean(this.isWaiting));
    const slice = pixel && Math.floor(pixel[0] / viewer.image.height);
    const query = pixel && { ...viewer.query, slice, row: pixel[0] % viewer.image.height, column: pixel[1] };
    const found = pixel && (await viewer.attempt(ask(this.placeRoute, query)));
    if (pixel !== this.pixel || !this.isShown) return;
    byId("spectrum").replaceChildren(...drawingsOf(found?.chart));
    byId("guess").replaceChildren(...this.describe(found));
  }

  show() {
    if (!this.isShown) return;
    byId("close-up").hidden = !this.pixel;
    if (this.pixel) byId("close-up").ariaLabel = `Close-up of column ${this.pixel[1]}, row ${this.pixel[0] % this.viewer.image.height}`;
    this.viewer.panes.redraw();
    const given = this.pixel && this.answers?.get(`${this.pixel}`);
    const choices = this.names.map((name, index) => {
      const key = element("kbd", {}, index < 9 ? index + 1 : "");
      const count = [...this.answers.values()].filter((each) => each === name).length;
      const properties = { "aria-label": name, "aria-pressed": name === (this.paint ?? given), onclick: () => this.answer(name) };
      return element("button", properties, key, swatch(this.colourOf(name)), element("span", {}, name), element("small", {}, count || ""));
    });
    const focused = [...byId("choices").children].indexOf(document.activeElement);
    byId("choices").replaceChildren(...choices);
    choices[focused]?.focus();
    byId("undo").disabled = !this.done.length;
    byId("redo").disabled = !this.undone.length;
    byId("new-class").placeholder = this.names.length ? "Another class" : "Type its class, such as forest";
  }

  onKey(event) {
    const key = event.key.toLowerCase();
    const isCommand = event.ctrlKey || event.metaKey;
    const actions = isCommand ? { z: () => this.undo(event.shiftKey), y: () => this.undo(true) } : this.keys();
    const name = !isCommand && /^[1-9]$/.test(key) && this.names[key - 1];
    if (event.altKey || !(name || actions[key])) return;
    event.preventDefault();
    if (name) this.answer(name);
    else actions[key]();
  }

  keys() {
    return { n: () => byId("new-class").focus(), x: () => this.answer(""), q: () => this.next() };
  }

  drawCloseUp() {
    const { closeUp, image } = this.viewer;
    if (!this.pixel) return closeUp.view.setAttribute("aria-busy", false);
    const [across, down] = [CLOSE_UP_PIXEL, CLOSE_UP_PIXEL * image.aspect];
    const left = closeUp.view.clientWidth / 2 - (this.pixel[1] + 0.5) * across;
    const top = closeUp.view.clientHeight / 2 - ((this.pixel[0] % image.height) + 0.5) * down;
    return closeUp.draw(image, { left, top, across, down });
  }
}
