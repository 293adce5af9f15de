// Searches and sorts the rows that the page already has. It writes no text of theirs.

for (const directory of document.querySelectorAll(".directory")) {
  const body = directory.querySelector("tbody");
  const headings = [...directory.querySelectorAll("th")];
  const order = new Intl.Collator("en", { numeric: true }).compare;
  const rows = [...body.rows].map((element) => ({
    element,
    text: element.textContent.toLowerCase(),
    keys: [...element.cells].map((cell) =>
      (cell.querySelector("summary") ?? cell).textContent.trim().replace(/(\d),(?=\d{3})/g, "$1"),
    ),
  }));

  directory.querySelector("input").addEventListener("input", ({ target }) => {
    const words = target.value.toLowerCase().split(/\s+/);
    for (const { element, text } of rows) element.hidden = !words.every((word) => text.includes(word));
    const shown = rows.filter(({ element }) => !element.hidden).length;
    directory.querySelector("[role=status]").textContent =
      `${shown.toLocaleString("en")} of ${rows.length.toLocaleString("en")} shown`;
  });

  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      rows.sort((one, other) => sign * order(one.keys[column], other.keys[column]));
      body.replaceChildren(...rows.map(({ element }) => element));
    });
  });
}
