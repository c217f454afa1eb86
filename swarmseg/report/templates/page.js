// The page is complete without this script. It adds paging, filtering, sorting and run switching.
"use strict";

const PAGE_SIZE = 12;
document.documentElement.classList.add("scripted");

document.addEventListener("change", ({ target }) => {
  if (!target.matches("article select")) return;
  const runs = target.closest("article").querySelectorAll(".run");
  runs.forEach((run, index) => (run.hidden = index !== target.selectedIndex));
});

document.addEventListener("DOMContentLoaded", () => {
  const table = document.getElementById("images");
  if (table) browse(table);
});

// The table's rows and the cards under Maps show the same images, in the same order.
function browse(table) {
  const filter = document.getElementById("filter");
  const controls = document.querySelectorAll(".controls");
  const images = [...table.tBodies[0].rows].map((row) => ({
    row,
    card: document.getElementById(row.dataset.card),
    text: `${row.cells[0].textContent} ${row.lastElementChild.textContent}`.toLowerCase(),
  }));
  const linked = images.findIndex(({ card }) => card && `#${card.id}` === location.hash);
  let page = Math.floor(Math.max(linked, 0) / PAGE_SIZE);
  let shown = [];

  function show() {
    const wanted = filter.value.trim().toLowerCase();
    const matches = images.filter(({ text }) => text.includes(wanted));
    const start = page * PAGE_SIZE;
    for (const { card } of shown) card?.classList.remove("shown");
    shown = matches.slice(start, start + PAGE_SIZE);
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
  for (const each of controls) each.hidden = images.length <= PAGE_SIZE;
  show();
  images[linked]?.card.scrollIntoView();
}

function thumbnail(card) {
  return Object.assign(new Image(), { src: card.querySelector(".map").src, alt: "" });
}

function compareText(a, b, direction) {
  return direction * a.localeCompare(b, undefined, { numeric: true });
}

// Images without the score come last in both directions.
function compareNumbers(a, b, direction) {
  const [x, y] = [a, b].map((text) => parseFloat(text.replace(/[≈,<>]/g, "").replace("∞", "Infinity")));
  return isNaN(x) - isNaN(y) || direction * (x - y) || 0;
}
