// The viewer's page: which image and runs are shown, and the parts that show them.

document.addEventListener("DOMContentLoaded", () => {
  const viewer = new Viewer();
  viewer.attempt(viewer.start());
});

function remembered() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

class Viewer {
  constructor() {
    this.menus = Object.fromEntries(["image", "run", "beside", "bands"].map((id) => [id, document.getElementById(id)]));
    this.editor = new Editor(document.getElementById("classes"), () => this.refresh());
    this.saving = new Saving(this);
    this.panes = new Panes(document.getElementById("panes"), new Camera(1, 1), {
      isGreedy: true,
      onDraw: (frame) => this.draw(frame),
      onPick: (pixel, event) => (this.mode ? this.mode.pick(pixel, event) : this.attempt(this.look())),
    });
    [this.left, this.right, this.after] = this.panes.views.map((view) => new TileCanvas(view, this.panes.redraw));
    this.place = new Place(this.panes.tools.appendChild(element("output", { className: "told" })));
    this.closeUp = new TileCanvas(byId("close-up"), this.panes.redraw);
    this.modes = { classes: null, teach: new Teaching(this), check: new Checking(this) };
    this.loads = 0;
    this.watchAnswers();

    const { image, run, beside } = this.menus;
    // Only a run that was chosen is kept. The first may be an earlier map of the other image.
    image.onchange = () => this.attempt(this.loadImage({ image: image.value, run: run.selectedIndex ? run.value : null }));
    run.onchange = () => this.attempt(this.loadMap());
    beside.onchange = () => this.attempt(this.loadBeside());
    // The legend may have been edited, or the workflow run, in another window.
    addEventListener("focus", () => this.attempt(this.catchUp()));
    addEventListener("keydown", (event) => this.draft && this.onKey(event), { capture: true });
  }

  watchAnswers() {
    for (const button of byId("modes").children) button.onclick = () => this.setMode(button.name);
    const actions = { unsure: (mode) => mode.answer(""), undo: (mode) => mode.undo(), redo: (mode) => mode.undo(true), next: (mode) => mode.next() };
    for (const [id, action] of Object.entries(actions)) byId(id).onclick = () => action(this.mode);
    const input = byId("new-class");
    input.form.onsubmit = (event) => {
      event.preventDefault();
      if (!input.value.trim() || this.mode.isWaiting) return;
      this.mode.answer(input.value.trim());
      input.value = "";
      this.panes.views[1].focus();
    };
  }

  setMode(name) {
    if (!this.draft) return;
    this.modes.teach.take(null);
    this.mode = this.modes[name];
    document.body.dataset.mode = name;
    for (const button of byId("modes").children) button.setAttribute("aria-pressed", button.name === name);
    this.panes.camera.set({ mark: null });
    this.place.forget();
    byId("spectrum").replaceChildren();
    this.refresh();
    this.mode?.open();
  }

  onKey(event) {
    const isTyping = event.target.matches('select, [type="text"], [type="number"]');
    if (event.key === "Escape" && !document.querySelector(".menu[open]")) {
      this.panes.views[1].focus();
      this.modes.teach.take(null);
      if (this.mode) return;
      this.panes.camera.set({ mark: null });
      this.place.forget();
      this.editor.relax();
    } else if (this.mode) {
      if (!isTyping && !this.saving.isBusy) this.mode.onKey(event);
    } else if (event.target.matches(".view") && !event.ctrlKey && !event.metaKey) this.editor.onKey(event);
  }

  attempt(work) {
    return work.catch((error) => this.saving.say([error.message], true));
  }

  async start() {
    const view = remembered();
    const { images, is_running: isRunning } = await ask("images");
    const { image } = this.menus;
    for (const { id, name } of images) image.add(new Option(name, id, false, id === view.image));
    image.disabled = image.classList.toggle("only", images.length === 1);
    await this.loadImage(image.value === view.image ? view : { image: image.value });
    if (this.modes[view.mode]) this.setMode(view.mode);
    if (isRunning) await this.saving.follow();
  }

  async loadImage({ image: id, run, beside, bands, slice, x, y, zoom }) {
    const { menus } = this;
    const image = await ask("image", { image: id });
    if (menus.image.value !== id) return;
    document.title = `${image.name} · swarmseg`;
    document.getElementById("about").textContent = image.about;
    this.listRuns(image, run, beside);

    const chosen = bands?.split(",").map(Number);
    const isUsable = chosen?.length === 3 && chosen.every((band) => band in image.band_names);
    this.bands = isUsable ? chosen : image.bands;
    fillBandMenu(menus.bands, image, this.bands, (choice) => this.change({ bands: choice }));
    this.slice = slice < image.depth ? Number(slice) : image.depth >> 1;
    this.panes.showSlices([...Array(image.depth).keys()], image.depth, this.slice, (index) => {
      this.change({ slice: index });
      if (this.mode && Math.floor(this.mode.pixel?.[0] / image.height) !== index) this.panes.camera.set({ mark: null });
      this.attempt(this.look());
    });
    const camera = new Camera(image.width, image.height, { aspect: image.aspect });
    if (zoom > 1) camera.set({ x: Number(x) || 0, y: Number(y) || 0, zoom: camera.limited(this.panes.size, zoom) });
    Object.assign(this, { image, draft: null, besideDraft: null });
    this.left.source = this.right.source = this.after.source = this.closeUp.source = this.editor.lit = null;
    this.panes.root.classList.toggle("dated", image.is_change);
    this.place.forget();
    for (const mode of Object.values(this.modes)) mode?.reset();
    this.panes.follow(camera);
    if (!this.loads) this.panes.setSwiping(!image.is_change && this.wouldWasteRoom());
    await this.loadMap();
    this.mode?.open();
  }

  listRuns({ runs, is_change: isChange }, run, beside) {
    const { menus } = this;
    const options = (chosen) => runs.map(({ name, title }) => new Option(title, name, false, name === chosen));
    menus.run.replaceChildren(...options(run));
    menus.beside.replaceChildren(new Option(isChange ? "Before" : "Image", ""), ...(runs.length > 1 ? options(beside) : []));
    menus.run.disabled = menus.beside.disabled = runs.length < 2;
  }

  // After a run. If its labels have made a map under another name, that one is shown.
  async loadRuns() {
    Object.assign(this.image, await ask("image", this.query));
    const isCurrent = this.image.runs.some(({ name, title }) => name === this.query.run && title === name);
    this.listRuns(this.image, isCurrent ? this.query.run : null, this.menus.beside.value);
    await this.loadMap();
  }

  showSlice(slice) {
    if (slice === this.slice) return;
    this.panes.slider.value = slice;
    this.panes.slider.dispatchEvent(new Event("input"));
  }

  // Whether a small screen's panes, side by side, would be half empty.
  wouldWasteRoom() {
    const { root, size, camera } = this.panes;
    const shape = camera.width / (camera.height * camera.aspect);
    return innerWidth < 1200 && root.clientWidth / 2 / shape < 0.75 * size.height;
  }

  // Fetches the chosen run's legend, and lays the unsaved edits over it.
  async loadMap() {
    const query = { image: this.menus.image.value, run: this.menus.run.value };
    const load = ++this.loads;
    const map = await ask("map", query);
    if (load !== this.loads) return;
    const hasSameClasses = map.model === this.draft?.map.model;
    const isAnotherMap = query.run !== this.query?.run;
    Object.assign(this, { query, draft: new Draft(map, `${query.image} ${query.run} ${map.model}`) });
    if (!hasSameClasses) this.editor.lit = null;
    this.editor.show(this.draft);
    document.getElementById("unit").textContent = { ha: "hectares", ml: "millilitres" }[map.unit] ?? map.unit ?? "share";
    const [restriction, notes] = ["restriction", "notes"].map((id) => document.getElementById(id));
    restriction.replaceChildren(...prose(map.restriction).childNodes);
    restriction.hidden = !map.restriction;
    notes.lastElementChild.replaceChildren(...map.notes.map((note) => prose(note, "note")));
    notes.hidden = !map.notes.length;
    if (isAnotherMap) this.modes.check.reset();
    await this.loadBeside();
  }

  async loadBeside() {
    const run = this.menus.beside.value;
    const map = run && (await ask("map", { ...this.query, run }));
    if (run !== this.menus.beside.value) return;
    this.besideDraft = map ? new Draft(map) : null;
    const shown = this.besideDraft?.numbers.filter((number) => this.besideDraft.target(number) === number) ?? [];
    document.getElementById("beside-key").replaceChildren(...shown.map((number) => element("li", {}, ...this.besideDraft.describe(number))));
    this.menus.bands.hidden = Boolean(map) || this.image.band_names.length < 2;
    this.refresh();
    await this.look();
  }

  async catchUp() {
    const { draft } = this;
    if (!draft || this.saving.isBusy) return;
    const [image, map] = await Promise.all([ask("image", this.query), ask("map", this.query)]);
    if (this.draft !== draft || this.saving.isBusy) return;
    if (image.version !== this.image.version) await this.loadImage(remembered());
    else if (JSON.stringify(image) !== JSON.stringify(this.image)) await this.loadRuns();
    else if (JSON.stringify(map) !== JSON.stringify(draft.map)) await this.loadMap();
    await this.mode?.catchUp();
  }

  async look() {
    const { mark } = this.panes.camera;
    if (!mark || this.mode) return;
    const query = { ...this.query, slice: this.slice, row: mark.y, column: mark.x };
    const show = () => this.place.show(this.draft, this.besideDraft, this.image.band_names);
    const label = await this.place.look(query, this.menus.beside.value, show);
    if (label === undefined) return;
    show();
    this.editor.find(label);
  }

  change(choices) {
    Object.assign(this, choices);
    this.showSources();
  }

  refresh() {
    this.showSources();
    this.place.show(this.draft, this.besideDraft, this.image.band_names);
    this.mode?.show();
    this.saving.update();
  }

  showSources() {
    const { query, slice, draft, besideDraft } = this;
    if (!draft) return;
    const mapOf = (run, shown, lit) => ({ route: "labels", query: { ...query, run, slice, version: shown.map.version }, palette: shown.palette(lit) });
    const perDate = this.image.band_names.length / (this.image.is_change ? 2 : 1);
    const picture = (date) => {
      const bands = this.bands.map((band) => (band % perDate) + date * perDate).join(",");
      return { route: "picture", query: { image: query.image, version: this.image.version, slice, bands } };
    };
    const saved = mapOf(query.run, draft, this.editor.lit);
    if (this.image.is_change) this.after.show(picture(1));
    this.left.show(besideDraft && !this.mode ? mapOf(this.menus.beside.value, besideDraft) : picture(0));
    this.right.show(this.mode ? this.mode.source(saved) : saved);
    this.closeUp.show(this.mode && picture(Number(this.image.is_change)));
    this.panes.root.classList.toggle("previewing", this.right.source?.route === "preview");
  }

  draw(frame) {
    const { camera } = this.panes;
    for (const canvas of [this.left, this.right, this.image?.is_change ? this.after : null]) canvas?.draw(camera, frame);
    if (!this.draft) return;
    for (const { canvas } of [this.left, this.right]) this.mode?.drawOver(canvas.getContext("2d"), frame);
    this.mode?.drawCloseUp();
    if (this.opened !== this.image && !document.querySelector('[aria-busy="true"]')) {
      // The first view came from an overview. This has the server open the image itself.
      this.opened = this.image;
      ask("place", { ...this.query, slice: 0, row: 0, column: 0 }).catch(() => {});
    }
    // The address keeps the view, for a reload. Browsers limit how often it may be changed.
    clearTimeout(this.remembering);
    const place = { x: camera.x.toFixed(1), y: camera.y.toFixed(1), zoom: camera.zoom.toPrecision(4) };
    const view = { ...this.query, beside: this.menus.beside.value, bands: this.bands, slice: this.slice, ...place };
    const hash = new URLSearchParams({ ...view, mode: document.body.dataset.mode });
    this.remembering = setTimeout(() => history.replaceState(null, "", `#${hash}`), 250);
  }
}
