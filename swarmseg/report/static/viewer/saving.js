// Saving the legend or the answers, and following the run that brings the results up to date.

const POLL_MILLISECONDS = 300;
const CONFLICT = 409;

class Saving {
  constructor(viewer) {
    this.viewer = viewer;
    this.isBusy = false;
    [this.button, this.discard, this.status, this.bar] = ["save", "discard", "status", "progress"].map((id) => document.getElementById(id));
    this.button.onclick = () => this.save();
    this.discard.onclick = () => {
      viewer.draft.forget();
      viewer.attempt(viewer.loadMap());
    };
    addEventListener("keydown", (event) => {
      if (event.key?.toLowerCase() !== "s" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      this.button.click();
    });
    addEventListener("beforeunload", (event) => viewer.draft?.changes && !this.isBusy && event.preventDefault());
  }

  say(lines, hasFailed = false) {
    const paragraphs = lines.map((line) => prose(line));
    if (paragraphs.map((each) => each.textContent).join("") !== this.status.textContent) this.status.replaceChildren(...paragraphs);
    this.status.classList.toggle("failed", hasFailed);
  }

  update() {
    if (this.isBusy) return;
    const { mode, draft } = this.viewer;
    const { changes: count, map } = draft;
    this.button.textContent = mode?.saveTitle ?? "Save and update the map";
    byId("command").hidden = !mode?.state?.command;
    byId("command").lastElementChild.textContent = mode?.state?.command ?? "";
    if (mode) {
      this.button.disabled = !mode.canSave;
      this.say(mode.status);
      return;
    }
    this.button.disabled = Boolean(map.restriction) || !(count || map.is_outdated);
    this.discard.disabled = !count;
    const shared = map.n_sharing > 1 ? ` ${counted(map.n_sharing)} maps share this legend.` : "";
    if (count) this.say([`${count} ${count > 1 ? "classes have" : "class has"} unsaved changes.${shared}`]);
    else this.say(this.button.disabled ? [] : ["legend.csv is newer than the map."]);
  }

  async save() {
    const { viewer } = this;
    const { edits, map } = viewer.draft;
    const focused = document.activeElement;
    this.setBusy(true);
    try {
      await viewer.mode?.queue;
      if (viewer.mode) await ask(viewer.mode === viewer.modes.teach ? "train" : "estimate", viewer.query, {});
      else {
        await ask("legend", viewer.query, { version: map.legend_version, edits });
        viewer.draft.forget();
      }
      await this.follow();
    } catch (error) {
      this.setBusy(false);
      if (error.status === CONFLICT) await viewer.attempt(viewer.loadMap());
      this.say([error.message], true);
    }
    if (document.activeElement !== document.body) return;
    (focused.isConnected && !focused.disabled ? focused : this.status).focus();
  }

  // Also called when the page opens, as a run outlives the page that started it.
  async follow() {
    this.setBusy(true);
    let progress;
    try {
      while ((progress = await ask("progress")).is_running) {
        if (progress.share) this.bar.value = progress.share;
        this.say([progress.doing]);
        await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      }
    } finally {
      this.setBusy(false);
    }
    const { viewer } = this;
    await viewer.loadRuns();
    await viewer.mode?.catchUp();
    const isDone = viewer.mode?.state ? viewer.mode.state.is_saved : !viewer.draft.map.is_outdated;
    let outcome = isDone ? "Saved. The map is up to date." : "Your work is saved, but the map could not be updated.";
    if (isDone && progress.has_failed) outcome += " But the run had a problem:";
    this.say([outcome, ...progress.messages], progress.has_failed || !isDone);
  }

  setBusy(isBusy) {
    this.isBusy = isBusy;
    this.bar.hidden = !isBusy;
    this.bar.removeAttribute("value");
    this.button.disabled = this.discard.disabled = byId("editor").disabled = byId("answering").inert = isBusy;
    if (isBusy) this.say(["Saving…"]);
    else this.update();
  }
}
