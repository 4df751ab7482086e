// Searches, filters and sorts the table of a class. Without script, it is a plain table.
const roll = document.querySelector(".roll");
const search = document.getElementById("search");
const filter = document.getElementById("filter");
const rows = [...roll.tBodies[0].rows];
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const scores = rows.filter((row) => row.dataset.score).map((row) => Number(row.dataset.score));
const lowest = scores.sort((a, b) => a - b)[Math.ceil(scores.length / 10) - 1];

function isWanted(row) {
  if (filter.value === "lowest") return row.dataset.score && Number(row.dataset.score) <= lowest;
  return !filter.value || row.dataset.is.split(" ").includes(filter.value);
}

function show() {
  const words = plain(search.value).split(/[\s,]+/);
  for (const row of rows) {
    const text = plain(`${row.textContent} ${row.dataset.mistakes}`);
    row.hidden = !isWanted(row) || !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${rows.length}`;
}

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const collator = new Intl.Collator(undefined, { numeric: true });
  const score = (row) => Number(row.dataset.score || -1);
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const byScore = (a, b) => score(a) - score(b);
  const byText = (a, b) => collator.compare(text(a), text(b));
  const compare = "byScore" in heading.dataset ? byScore : byText;
  roll.tBodies[0].append(...rows.sort((a, b) => sign * compare(a, b)));
}

for (const heading of roll.tHead.rows[0].cells) {
  heading.addEventListener("click", () => sortBy(heading));
}
search.addEventListener("input", show);
filter.addEventListener("input", show);
document.getElementById("tools").hidden = false;
// After Back, the browser fills the two fields in again only once this script has run.
window.addEventListener("pageshow", () => setTimeout(show));
show();
