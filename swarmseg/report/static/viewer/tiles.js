// One pane's canvas, drawn from tiles that are fetched as they come into view.
// A tile of level n holds every 2^n-th pixel.

const TILE = 256;
const KEPT_TILES = 500;
const REQUESTS_AT_ONCE = 3;

class TileCanvas {
  constructor(view, redraw) {
    Object.assign(this, { view, redraw, canvas: view.querySelector("canvas"), fault: view.querySelector(".fault") });
    this.tiles = new Map(); // by address, the least recently used first
    this.standIns = new Map(); // by place: what was last drawn there, shown until the new tile comes
    this.requests = 0;
    const chequers = paint(element("canvas", { width: 16, height: 16 }), (index) =>
      (index >> 3) % 2 === index >> 7 ? 0xdadada : 0xffffff,
    );
    this.chequers = this.canvas.getContext("2d").createPattern(chequers, "repeat");
  }

  // A source has a `route` and a `query`. A map's also has a `palette`: a colour for each label, with -1 for none.
  show(source) {
    if (source?.query.image !== this.source?.query.image) this.standIns.clear();
    if (!source) this.view.setAttribute("aria-busy", false);
    for (const [address, tile] of this.tiles) if (tile.error) this.tiles.delete(address);
    this.source = source;
    this.redraw();
  }

  draw(camera, frame) {
    if (!this.source) return;
    const { canvas, view } = this;
    const density = devicePixelRatio;
    canvas.width = Math.round(view.clientWidth * density);
    canvas.height = Math.round(view.clientHeight * density);
    const top = Math.max(0, Math.ceil(Math.log2(Math.max(camera.width, camera.height) / TILE)));
    const level = clamp(Math.floor(0.3 - Math.log2(frame.across * density)), 0, top);
    const context = canvas.getContext("2d");
    context.imageSmoothingEnabled = frame.across * density < 1;
    context.fillStyle = this.chequers;

    const places = visiblePlaces(camera, frame, view, level);
    for (const place of places) {
      const span = TILE * 2 ** level;
      const [left, right] = [place.x, place.x + 1].map((x) => Math.min(x * span, camera.width));
      const [upper, lower] = [place.y, place.y + 1].map((y) => Math.min(y * span, camera.height));
      // Edges are rounded to the screen's pixels, or seams would show between the tiles.
      const [x0, x1] = [left, right].map((x) => Math.round((frame.left + x * frame.across) * density));
      const [y0, y1] = [upper, lower].map((y) => Math.round((frame.top + y * frame.down) * density));
      const found = this.best(place, top);
      if (!found) continue;
      const step = 2 ** found.level;
      const part = [(left / step) % TILE, (upper / step) % TILE, (right - left) / step, (lower - upper) / step];
      context.fillRect(x0, y0, x1 - x0, y1 - y0);
      context.drawImage(found.picture, ...part, x0, y0, x1 - x0, y1 - y0);
    }
    // A preview is labelled on demand, so none of it is fetched that is not in view.
    this.fetchMissing(this.source.route === "preview" ? places : [{ level: top, x: 0, y: 0 }, ...places]);
  }

  // The tile itself or, until it has come, the one from the last slice or a coarser one.
  best({ level, x, y }, top) {
    const key = `${level}/${x}/${y}`;
    for (let up = 0; level + up <= top; up++) {
      const picture = this.pictureOf(this.lookUp({ level: level + up, x: x >> up, y: y >> up }));
      if (picture && !up) keep(this.standIns, key, picture, KEPT_TILES / 4);
      if (picture) return { picture, level: level + up };
    }
    return this.standIns.has(key) && this.fault.hidden ? { picture: this.standIns.get(key), level } : null;
  }

  addressOf(place) {
    return addressOf(this.source.route, { ...this.source.query, ...place });
  }

  lookUp(place) {
    const address = this.addressOf(place);
    const tile = this.tiles.get(address);
    if (tile) keep(this.tiles, address, tile, KEPT_TILES);
    return tile;
  }

  pictureOf(tile) {
    const { palette } = this.source;
    if (tile?.labels && tile.palette !== palette) {
      const canvas = tile.picture ?? element("canvas", { width: tile.width, height: tile.labels.length / tile.width });
      Object.assign(tile, { palette, picture: paint(canvas, (index) => palette[tile.labels[index]] ?? -1) });
    }
    return tile?.picture;
  }

  fetchMissing(places) {
    for (const place of places) {
      if (this.requests < REQUESTS_AT_ONCE && !this.lookUp(place)) this.load(place);
    }
    const tiles = places.map((place) => this.lookUp(place));
    const error = tiles.find((tile) => tile?.error)?.error;
    this.fault.hidden = !error;
    if (error && this.fault.textContent !== error) this.fault.textContent = error;
    this.view.setAttribute("aria-busy", !tiles.every((tile) => tile?.isSettled));
  }

  async load(place) {
    const [address, isMap, tile] = [this.addressOf(place), Boolean(this.source.palette), {}];
    keep(this.tiles, address, tile, KEPT_TILES);
    this.requests++;
    try {
      Object.assign(tile, await fetchTile(address, isMap));
    } catch (error) {
      tile.error = error.message.replaceAll("`", "");
    }
    tile.isSettled = true;
    this.requests--;
    this.redraw();
  }
}

async function fetchTile(address, isMap) {
  const response = await request(address);
  const [width, bytes] = [Number(response.headers.get("Tile-Width")), await response.arrayBuffer()];
  if (isMap) return { width, labels: new Uint16Array(bytes) };
  return { picture: await createImageBitmap(new ImageData(new Uint8ClampedArray(bytes), width)) };
}

// The tiles of a level that a view shows, from its middle outwards.
function visiblePlaces(camera, frame, view, level) {
  const span = TILE * 2 ** level;
  const range = (start, scale, room, length) =>
    [-start, room - start].map((edge) => Math.floor(clamp(edge / scale, 0, length - 1) / span));
  const [x0, x1] = range(frame.left, frame.across, view.clientWidth, camera.width);
  const [y0, y1] = range(frame.top, frame.down, view.clientHeight, camera.height);
  const places = [];
  for (let y = y0; y <= y1; y++) for (let x = x0; x <= x1; x++) places.push({ level, x, y });
  const distance = ({ x, y }) => Math.hypot(x - (x0 + x1) / 2, y - (y0 + y1) / 2);
  return places.sort((a, b) => distance(a) - distance(b));
}

function keep(cache, key, value, most) {
  cache.delete(key);
  cache.set(key, value);
  if (cache.size > most) cache.delete(cache.keys().next().value);
}
