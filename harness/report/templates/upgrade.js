const upgrade = document.querySelector("#upgrade");
const move = upgrade.querySelector("form");

function showMove() {
  const chosen = `${move.from.value} ${move.to.value}`;
  for (const element of upgrade.querySelectorAll("[data-moves]")) {
    element.hidden = !JSON.parse(element.dataset.moves).includes(chosen);
  }
  for (const table of upgrade.querySelectorAll("table")) {
    table.hidden = !table.querySelector("[data-moves]:not([hidden])");
  }
}

// A link such as index.html#from=2.15&to=2.22 opens on that move.
for (const [name, runtime] of new URLSearchParams(location.hash.slice(1))) {
  const options = [...(move.elements.namedItem(name)?.options ?? [])];
  if (options.some((option) => option.value === runtime)) {
    move[name].value = runtime;
    upgrade.closest("details")?.setAttribute("open", "");
  }
}
move.addEventListener("input", showMove);
showMove();
