// Where the panes of one image look. Places are in the image's pixels, and views in the screen's.
// A map library such as Leaflet would add 150 kB to every report, which is one file. Locking two
// panes, the swipe, the keyboard's cross and recolouring tiles would still have to be written.

const LARGEST_PIXEL = 40;

class Camera extends EventTarget {
  // `aspect` is a pixel's height over its width. `grain` is the side of the finest detail shown.
  constructor(width, height, { aspect = 1, grain = 1 } = {}) {
    super();
    Object.assign(this, { width, height, aspect, grain });
    this.x = width / 2; // the place that is in the middle, unless the image's edge prevents it
    this.y = height / 2;
    this.zoom = 1; // the whole image fits
    this.mark = null; // the pixel that was picked
    this.pointer = null; // the place under the mouse, which the other panes show too
  }

  set(changes) {
    Object.assign(this, changes);
    this.x = clamp(this.x, 0, this.width - 0.5);
    this.y = clamp(this.y, 0, this.height - 0.5);
    this.dispatchEvent(new Event("change"));
  }

  // Where the image lies in a view of this size, and how large its pixels are there.
  frame(view) {
    const across = this.fitting(view) * this.zoom;
    const down = across * this.aspect;
    const [width, height] = [across * this.width, down * this.height];
    const start = (room, length, aim) =>
      length <= room ? (room - length) / 2 : clamp(room / 2 - aim, room - length, 0);
    const left = start(view.width, width, this.x * across);
    return { left, top: start(view.height, height, this.y * down), width, height, across, down };
  }

  fitting(view) {
    return Math.min(view.width / this.width, view.height / (this.height * this.aspect));
  }

  placeAt(view, { x, y }) {
    const { left, top, across, down } = this.frame(view);
    return { x: (x - left) / across, y: (y - top) / down };
  }

  contains({ x, y }) {
    return x >= 0 && y >= 0 && x < this.width && y < this.height;
  }

  limited(view, zoom) {
    return clamp(zoom, 1, Math.max(2, LARGEST_PIXEL / this.grain / this.fitting(view)));
  }

  // Zooms by a factor, and brings the place that was at one point of the view to another.
  move(view, from, to, factor = 1) {
    const place = this.placeAt(view, from);
    const zoom = this.limited(view, this.zoom * factor);
    const scale = this.fitting(view) * zoom;
    const x = place.x + (view.width / 2 - to.x) / scale;
    this.set({ zoom, x, y: place.y + (view.height / 2 - to.y) / (scale * this.aspect) });
  }

  fit() {
    this.set({ zoom: 1, x: this.width / 2, y: this.height / 2 });
  }
}
