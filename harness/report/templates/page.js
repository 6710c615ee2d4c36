const filters = document.querySelector("#filters");
const dialog = document.querySelector("dialog");
const caseRows = document.querySelectorAll("tr.case");

function applyFilters() {
  const classes = [...filters.querySelectorAll(":checked")].map((box) => box.name);
  const words = filters.search.value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const row of caseRows) {
    const name = `${row.parentElement.rows[0].textContent}/${row.cells[0].textContent}`.toLowerCase();
    row.hidden = !classes.every((item) => row.classList.contains(item)) || !words.every((word) => name.includes(word));
    shown += !row.hidden;
  }
  for (const suite of document.querySelectorAll("#grid tbody")) {
    suite.hidden = !suite.querySelector("tr.case:not([hidden])");
  }
  filters.shown.value = `${shown} of ${caseRows.length} shown`;
}

function showDetail(event) {
  const button = event.target.closest("button[data-detail]");
  if (!button) return;
  const cell = button.parentElement;
  const runtime = document.querySelector("#grid thead tr").cells[cell.cellIndex].textContent;
  dialog.querySelector("h2").textContent = `${button.dataset.status}: ${cell.parentElement.cells[0].textContent} on ${runtime}`;
  dialog.querySelector("pre").textContent = button.dataset.detail;
  dialog.showModal();
}

function showResultsOfModel(event) {
  const button = event.target.closest("button");
  if (!button) return;
  filters.search.value = `${button.textContent}::`;
  applyFilters();
  filters.scrollIntoView();
}

document.querySelector("#models")?.addEventListener("click", showResultsOfModel);
filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", (event) => event.preventDefault());
document.querySelector("#grid").addEventListener("click", showDetail);
// A link such as index.html#failing opens with that filter on.
for (const box of filters.querySelectorAll("[type=checkbox]")) {
  box.checked ||= location.hash === `#${box.name}`;
  if (box.checked) document.querySelector("#moving")?.removeAttribute("open");
}
applyFilters();
