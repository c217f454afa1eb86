// Checking: the points of a sample one after another, with the map hidden, and then the estimates.

class Checking extends Answering {
  placeRoute = "spectrum";
  saveTitle = "Estimate accuracy and areas";

  constructor(viewer) {
    super(viewer, "check");
    byId("drawing").onsubmit = async (event) => {
      event.preventDefault();
      await this.inTurn(() => ask("sample", viewer.query, { size: byId("size").valueAsNumber }));
      this.reset();
      await this.open();
      viewer.panes.views[1].focus();
    };
  }

  get answered() {
    return this.state?.answers.filter(([, , name]) => name !== null).length ?? 0;
  }

  get canSave() {
    return this.answered > 1 && !this.state.is_saved;
  }

  get status() {
    return this.answered ? [`Your answers are in \`${this.state.file}\`. They never train the map.`] : [];
  }

  keys() {
    return { ...super.keys(), q: () => this.goTo(this.pixel) };
  }

  question() {
    return this.state?.answers.find(([, , name]) => name === null)?.slice(0, 2) ?? null;
  }

  // A click does not move the square, as the sample has chosen the places.
  pick() {
    this.viewer.panes.camera.set({ mark: this.pixel && { x: this.pixel[1], y: this.pixel[0] % this.viewer.image.height } });
  }

  source() {
    return null;
  }

  drawOver() {}

  describe(found) {
    if (found) return ["The map is hidden, so that it cannot sway you."];
    return this.answered ? [] : ["Random points in each class measure how right the saved map is. More points give narrower intervals."];
  }

  show() {
    super.show();
    if (!this.isShown) return;
    const { answers = [], estimates = [], accuracy, assessment } = this.state ?? {};
    byId("question").textContent = this.pixel ? "What is really in the square?" : answers.length ? "Every point is answered" : "Check the map";
    byId("tally").textContent = answers.length ? `${this.answered} of ${counted(answers.length)}` : "";
    byId("drawing").hidden = Boolean(this.pixel);
    const cells = (tag, ...texts) => element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
    const unit = estimates[0]?.unit;
    const rows = estimates.map(({ name, estimated, mapped }) => cells("td", name, element("b", {}, estimated), mapped));
    const parts = [
      accuracy && element("p", {}, "Overall accuracy: ", element("b", {}, accuracy)),
      unit && element("table", {}, cells("th", "Class", `Estimated, ${unit}`, `Mapped, ${unit}`), ...rows),
      assessment && prose(assessment, "hint"),
    ];
    byId("estimates").replaceChildren(...parts.filter(Boolean));
  }
}
