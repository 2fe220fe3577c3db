// Filters and pages the flipped questions. Without it, the page simply lists them all.
const filters = document.querySelector("#flips .filters");
if (filters) {
  const PAGE = 12;
  const fold = (text) => text.normalize("NFKD").replace(/\p{Mn}/gu, "").toLowerCase();
  const flips = [...document.querySelectorAll("#flips .flip")];
  const texts = new Map(flips.map((flip) => [flip, fold(flip.textContent)]));
  const more = document.querySelector("#flips button");
  let limit = PAGE;

  const update = () => {
    const words = fold(filters.querySelector("input").value).split(/\s+/);
    const chosen = [...filters.querySelectorAll("select")].filter((select) => select.value);
    const matching = flips.filter(
      (flip) =>
        chosen.every((select) => flip.dataset[select.name] === select.value) &&
        words.every((word) => texts.get(flip).includes(word)),
    );
    const shown = new Set(matching.slice(0, limit));
    for (const flip of flips) flip.hidden = !shown.has(flip);
    more.hidden = shown.size === matching.length;
    document.querySelector("#flips [role=status]").textContent = matching.length
      ? `Showing ${shown.size} of ${matching.length.toLocaleString("en")}.`
      : "Nothing matches these filters.";
  };

  filters.addEventListener("input", () => {
    limit = PAGE;
    update();
  });
  more.addEventListener("click", () => {
    limit += 4 * PAGE;
    update();
  });
  filters.hidden = false;
  update();
}
