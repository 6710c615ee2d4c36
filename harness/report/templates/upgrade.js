const upgrade = document.querySelector("#upgrade");
const move = upgrade.querySelector("form");

function showMove() {
  const chosen = `${move.from.value} ${move.to.value}`;
  for (const element of upgrade.querySelectorAll("[data-moves]")) {
    element.hidden = !JSON.parse(element.dataset.moves).includes(chosen);
  }
  const entries = [...upgrade.querySelectorAll("article:not([hidden])")];
  const words = move.search.value.toLowerCase().split(/\s+/);
  for (const entry of entries) {
    const text = entry.textContent.toLowerCase();
    entry.hidden = !words.every((word) => text.includes(word));
  }
  move.count.value = `${entries.filter((entry) => !entry.hidden).length} of ${entries.length} entries`;
}

// A link such as index.html#from=2.15&to=2.22&search=LSTM opens on that move.
const link = new URLSearchParams(location.hash.slice(1));
for (const name of ["from", "to"]) {
  // In an address, the plus of a variant reads as a space.
  const linked = [...move[name].options].find(({ value }) => [value, value.replaceAll("+", " ")].includes(link.get(name)));
  if (linked) {
    move[name].value = linked.value;
    upgrade.closest("details")?.setAttribute("open", "");
  }
}
move.search.value = link.get("search") ?? "";
move.addEventListener("input", showMove);
move.addEventListener("submit", (event) => event.preventDefault());
showMove();
