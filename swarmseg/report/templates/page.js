// The page is complete without this script. It adds ways to browse images, runs and classes.
"use strict";

const PICKED = 0xffd633ff; // RGBA
document.documentElement.classList.add("scripted");

document.addEventListener("change", ({ target }) => {
  if (!target.matches("article select")) return;
  const runs = target.closest("article").querySelectorAll(".run");
  runs.forEach((run, index) => (run.hidden = index !== target.selectedIndex));
});

document.addEventListener("click", ({ target }) => {
  const row = target.closest(".legend tbody tr");
  if (row) pickClass(row);
});

document.addEventListener("DOMContentLoaded", () => {
  const table = document.getElementById("images");
  if (table) browse(table);
});

// The table's rows and the cards under Maps show the same images, in the same order.
function browse(table) {
  const pageSize = Number(table.dataset.pageSize);
  const filter = document.getElementById("filter");
  const controls = document.querySelectorAll(".controls");
  const images = [...table.tBodies[0].rows].map((row) => ({
    row,
    card: document.getElementById(row.dataset.card),
    text: `${row.cells[0].textContent} ${row.lastElementChild.textContent}`.toLowerCase(),
  }));
  const linked = images.findIndex(({ card }) => card && `#${card.id}` === location.hash);
  let page = Math.floor(Math.max(linked, 0) / pageSize);
  let shown = [];

  function show() {
    const wanted = filter.value.trim().toLowerCase();
    const matches = images.filter(({ text }) => text.includes(wanted));
    const start = page * pageSize;
    for (const { card } of shown) card?.classList.remove("shown");
    shown = matches.slice(start, start + pageSize);
    table.tBodies[0].replaceChildren(...shown.map(({ row }) => row));
    for (const { row, card } of shown) {
      row.classList.add("shown");
      if (!card) continue;
      card.classList.add("shown");
      controls[1].before(card);
      if (!row.querySelector("img")) row.querySelector("a").prepend(thumbnail(card));
    }
    const end = start + shown.length;
    for (const pager of document.querySelectorAll(".pager")) {
      const [count, previous, next] = pager.children;
      count.value = end ? `${start + 1}–${end} of ${matches.length}` : "No image matches";
      previous.disabled = page === 0;
      next.disabled = end === matches.length;
    }
  }

  function sortBy(heading) {
    const ascending = heading.ariaSort !== "ascending";
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = ascending ? "ascending" : "descending";
    const text = ({ row }) => row.cells[heading.cellIndex].textContent.trim();
    const compare = heading.matches(".text") ? compareText : compareNumbers;
    images.sort((a, b) => compare(text(a), text(b), ascending ? 1 : -1));
    page = 0;
    show();
  }

  for (const heading of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(heading));
    heading.append(button);
  }
  filter.addEventListener("input", () => {
    page = 0;
    show();
  });
  for (const button of document.querySelectorAll(".pager button")) {
    button.addEventListener("click", () => {
      page += Number(button.dataset.step);
      show();
      button.closest("#maps")?.scrollIntoView();
    });
  }
  for (const each of controls) each.hidden = images.length <= pageSize;
  show();
  images[linked]?.card.scrollIntoView();
}

// Lights up the class in this row of a legend, and dims the rest. A second click undoes it.
async function pickClass(row) {
  const map = row.closest(".run").querySelector(".map img");
  const whole = Object.assign(new Image(), { src: (map.dataset.whole ??= map.src) });
  const earlier = row.parentElement.querySelector(".picked");
  earlier?.classList.remove("picked");
  if (row === earlier) {
    map.src = whole.src;
    return;
  }
  row.classList.add("picked");
  await whole.decode();
  const { width, height } = whole;
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d");
  context.drawImage(whole, 0, 0);
  const image = context.getImageData(0, 0, width, height);
  const colour = parseInt(row.style.getPropertyValue("--c").slice(1), 16);
  const bytes = new DataView(image.data.buffer);
  for (let at = 0; at < bytes.byteLength; at += 4) {
    const pixel = bytes.getUint32(at);
    if (pixel & 0xff) bytes.setUint32(at, pixel >>> 8 === colour ? PICKED : dimmed(pixel));
  }
  context.putImageData(image, 0, 0);
  map.src = canvas.toDataURL();
}

function dimmed(rgba) {
  return ((rgba >>> 1) & 0x7f7f7f00) | 0xff;
}

function thumbnail(card) {
  return Object.assign(new Image(), { src: card.querySelector(".map img").src, alt: "" });
}

function compareText(a, b, direction) {
  return direction * a.localeCompare(b, undefined, { numeric: true });
}

// Images without the score come last in both directions.
function compareNumbers(a, b, direction) {
  const [x, y] = [a, b].map((text) => parseFloat(text.replace(/[≈,<>]/g, "").replace("∞", "Infinity")));
  return isNaN(x) - isNaN(y) || direction * (x - y) || 0;
}
