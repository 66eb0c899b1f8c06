
"use strict";
const index = document.querySelector("#index table");
const rows = [...index.tBodies[0].rows];
const search = document.getElementById("search");
const sectionOf = (row) => document.getElementById(row.dataset.section);

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const row of rows) {
    const text = row.dataset.words.toLowerCase();
    row.hidden = sectionOf(row).hidden = !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("count").value = words.length ? `${shown} of ${rows.length}` : "";
}

function sort(header) {
  const numeric = !header.classList.contains("text");
  const before = header.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  const collator = new Intl.Collator(undefined, { numeric: true });
  const key = (row) => row.cells[header.cellIndex].dataset.value ?? row.cells[header.cellIndex].textContent.trim();
  rows.sort((one, other) => {
    const [a, b] = [key(one), key(other)];
    if (a === "" || b === "") return (a === "") - (b === ""); // what is absent comes last either way
    return (numeric ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
  });
  for (const cell of header.parentNode.cells) cell.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  index.tBodies[0].append(...rows);
}

search.parentNode.hidden = false;
search.addEventListener("input", filter);
for (const header of index.tHead.rows[0].cells) header.addEventListener("click", () => sort(header));
// A link above the index must lead somewhere even while a search hides its symbol.
document.addEventListener("click", (event) => {
  if (event.target.hash && document.querySelector(event.target.hash).hidden) {
    search.value = "";
    filter();
  }
});
