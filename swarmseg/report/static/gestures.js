// Dragging, pinching, the wheel and clicks, on one view of a set of panes.
// While the panes have a `brush`, a drag with one pointer goes to its `touch` and `lift`.

const CLICK_SLACK = 5; // a press that moves less than this many pixels is a click

function watchGestures(view, panes) {
  const presses = new Map();
  let travelled = 0;

  function pointOf(event) {
    const box = view.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  }

  function grip() {
    const [first, second = first] = presses.values();
    const middle = { x: (first.x + second.x) / 2, y: (first.y + second.y) / 2 };
    return { middle, spread: Math.hypot(first.x - second.x, first.y - second.y) || 1 };
  }

  view.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    view.setPointerCapture(event.pointerId);
    presses.set(event.pointerId, pointOf(event));
    travelled = presses.size > 1 ? Infinity : 0;
    if (travelled) panes.brush?.lift(true); // two fingers move the view
    else panes.brush?.touch(panes.camera.placeAt(panes.size, pointOf(event)));
  });

  view.addEventListener("pointermove", (event) => {
    const { camera, size } = panes;
    if (presses.has(event.pointerId) && panes.brush && !travelled) {
      presses.set(event.pointerId, pointOf(event));
      panes.brush.touch(camera.placeAt(size, pointOf(event)));
    } else if (presses.has(event.pointerId)) {
      const before = grip();
      presses.set(event.pointerId, pointOf(event));
      const after = grip();
      travelled += Math.hypot(after.middle.x - before.middle.x, after.middle.y - before.middle.y);
      panes.root.classList.toggle("dragging", travelled > CLICK_SLACK);
      camera.move(size, before.middle, after.middle, after.spread / before.spread);
    }
    if (event.pointerType === "mouse") camera.set({ pointer: camera.placeAt(size, pointOf(event)) });
  });

  for (const type of ["pointerup", "pointercancel"]) {
    view.addEventListener(type, (event) => {
      if (presses.delete(event.pointerId)) panes.brush?.lift(type === "pointercancel");
      panes.root.classList.remove("dragging");
    });
  }
  view.addEventListener("pointerleave", () => panes.camera.set({ pointer: null }));

  view.addEventListener("click", (event) => {
    if (travelled <= CLICK_SLACK) panes.pick(panes.camera.placeAt(panes.size, pointOf(event)), event);
  });
  view.addEventListener("dblclick", (event) => {
    if (!panes.brush) panes.camera.move(panes.size, pointOf(event), pointOf(event), 2);
  });
  view.addEventListener("dragstart", (event) => event.preventDefault());

  // On a page that scrolls, the wheel is the page's unless Ctrl is held, as it is in a pinch.
  function onWheel(event) {
    if (!panes.isGreedy && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
    const factor = 2 ** (-clamp(pixels, -150, 150) / 250);
    panes.camera.move(panes.size, pointOf(event), pointOf(event), factor);
  }
  view.addEventListener("wheel", onWheel, { passive: false });
}
