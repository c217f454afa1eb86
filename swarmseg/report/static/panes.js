// Two views that follow one camera, side by side or with a swipe, and the tools below them.

const KEYS_HELP = "Arrow keys move, plus and minus zoom, 0 fits, and Enter tells the class at the cross.";
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

class Panes {
  // `onDraw` gets the camera's frame, and `onPick` a pixel. Greedy panes take every wheel and touch.
  constructor(root, camera, { onDraw, onPick, isGreedy = false }) {
    Object.assign(this, { root, onDraw, onPick, isGreedy });
    this.views = [...root.querySelectorAll(".view")];
    this.redraw = this.redraw.bind(this);
    root.classList.toggle("greedy", isGreedy);
    for (const view of this.views) {
      view.classList.add("live");
      view.tabIndex = -1;
      view.append(element("div", { className: "mark" }), element("div", { className: "aim" }));
      view.addEventListener("keydown", (event) => this.onKey(event));
      for (const type of ["focus", "blur", "pointerdown"]) {
        view.addEventListener(type, () => this.setKeyed(type === "focus" && view.matches(":focus-visible")));
      }
      watchGestures(view, this);
    }
    this.views[1].tabIndex = 0;
    this.views[1].setAttribute("role", "application");
    this.views[1].setAttribute("aria-label", `The pictures. ${KEYS_HELP}`);
    root.append(this.makeDivider(), this.makeTools());
    new ResizeObserver(() => this.draw()).observe(this.views[0]);
    this.follow(camera);
  }

  get size() {
    return { width: this.views[0].clientWidth, height: this.views[0].clientHeight };
  }

  follow(camera) {
    this.camera?.removeEventListener("change", this.redraw);
    this.camera = camera;
    camera.addEventListener("change", this.redraw);
    this.redraw();
  }

  redraw() {
    this.request ||= requestAnimationFrame(() => {
      this.request = 0;
      this.draw();
    });
  }

  draw() {
    const { camera, size } = this;
    if (!size.width || !size.height) return;
    const frame = camera.frame(size);
    const put = (marker, place) => {
      marker.hidden = !place;
      if (!place) return;
      marker.style.left = `${frame.left + place.x * frame.across}px`;
      marker.style.top = `${frame.top + place.y * frame.down}px`;
    };
    for (const marker of this.root.querySelectorAll(".mark")) {
      put(marker, camera.mark && { x: camera.mark.x + 0.5, y: camera.mark.y + 0.5 });
      Object.assign(marker.style, { width: `${frame.across}px`, height: `${frame.down}px` });
    }
    const aim = this.root.matches(".keyed") ? camera : camera.pointer;
    for (const marker of this.root.querySelectorAll(".aim")) put(marker, aim);
    this.root.classList.toggle("zoomed", camera.zoom > 1);
    this.scale.textContent = `${counted(Number((100 * frame.across).toPrecision(2)))}%`;
    this.onDraw(frame);
  }

  pick(place, event) {
    if (!this.camera.contains(place)) return;
    this.camera.set({ mark: { x: Math.floor(place.x), y: Math.floor(place.y) } });
    this.onPick(this.camera.mark, event);
  }

  zoomBy(factor) {
    this.camera.set({ zoom: this.camera.limited(this.size, this.camera.zoom * factor) });
  }

  setKeyed(isKeyed) {
    this.root.classList.toggle("keyed", isKeyed);
    this.redraw();
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { camera } = this;
    const { key } = event;
    if (key in ARROWS) {
      const step = Math.max(1, (event.shiftKey ? 4 : 32) / camera.frame(this.size).across);
      camera.set({ x: camera.x + step * ARROWS[key][0], y: camera.y + step * ARROWS[key][1] });
    } else if (key === "+" || key === "=") this.zoomBy(2);
    else if (key === "-") this.zoomBy(0.5);
    else if (key === "0") camera.fit();
    else if (key === "Enter" || key === " ") this.pick(camera, event);
    else if (this.slider && (key === "PageUp" || key === "PageDown")) {
      this.slider.stepUp(key === "PageUp" ? 1 : -1);
      this.slider.dispatchEvent(new Event("input"));
    } else return;
    event.preventDefault();
    this.setKeyed(true);
  }

  // The views change their size, and the image keeps its own unless it was fitted.
  setSwiping(isSwiping) {
    const { camera } = this;
    const scale = camera.frame(this.size).across;
    this.root.classList.toggle("swiping", isSwiping);
    this.swipeButton.setAttribute("aria-pressed", isSwiping);
    if (camera.zoom > 1) camera.set({ zoom: camera.limited(this.size, scale / camera.fitting(this.size)) });
  }

  makeTools() {
    const button = (text, label, onclick) => element("button", { "aria-label": label, title: label, onclick }, text);
    this.swipeButton = element("button", { className: "swipe", "aria-pressed": false }, "Swipe");
    this.swipeButton.onclick = () => this.setSwiping(!this.root.matches(".swiping"));
    this.scale = element("span", { className: "scale", title: "100% is a screen pixel for each of the image's" });
    this.tools = element(
      "div",
      { className: "tools" },
      button("−", "Zoom out", () => this.zoomBy(0.5)),
      button("+", "Zoom in", () => this.zoomBy(2)),
      button("Fit", "Fit the whole image", () => this.camera.fit()),
      this.swipeButton,
      this.scale,
    );
    return this.tools;
  }

  makeDivider() {
    const divider = element("div", { className: "divider", tabIndex: 0, role: "slider", "aria-label": "Swipe" });
    const moveTo = (percent) => {
      divider.setAttribute("aria-valuenow", clamp(percent, 0, 100).toFixed(1));
      this.root.style.setProperty("--swipe", `${clamp(percent, 0, 100)}%`);
    };
    divider.onpointerdown = (event) => divider.setPointerCapture(event.pointerId);
    divider.onpointermove = (event) => {
      const box = this.root.getBoundingClientRect();
      if (divider.hasPointerCapture(event.pointerId)) moveTo((100 * (event.clientX - box.left)) / box.width);
    };
    divider.onkeydown = (event) => {
      if (ARROWS[event.key]?.[0]) moveTo(Number(divider.getAttribute("aria-valuenow")) + 5 * ARROWS[event.key][0]);
    };
    moveTo(50);
    return divider;
  }

  // A way through these slices of a volume. `onStep` gets an index into them.
  showSlices(slices, depth, start, onStep) {
    this.slider?.parentElement.remove();
    this.slider = null;
    if (depth < 2) return;
    const label = element("output");
    this.slider = element("input", { type: "range", max: slices.length - 1, value: start, "aria-label": "Slice" });
    const describe = () => {
      label.value = `Slice ${slices[this.slider.value] + 1} of ${depth}`;
      this.slider.setAttribute("aria-valuetext", label.value);
    };
    this.slider.oninput = () => {
      describe();
      onStep(this.slider.valueAsNumber);
    };
    describe();
    this.scale.after(element("span", { className: "slices" }, this.slider, label));
  }
}
