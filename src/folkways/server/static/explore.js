// The canvas is an ordinary scrolling box. This adds zooming, dragging and highlighting to it.
const STEP = 1.25;
const LEGIBLE = 0.8;

function enliven(pane, canvas) {
  const svg = canvas.querySelector("svg");
  const natural = svg.viewBox.baseVal.width;
  const scale = () => svg.width.baseVal.value / natural;
  const fitting = () => Math.min(canvas.clientWidth / natural, 1.1);
  const resize = (to) => svg.setAttribute("width", Math.floor(natural * to));

  function zoom(to, x, y) {
    const frame = canvas.getBoundingClientRect();
    x ??= frame.left + frame.width / 2;
    y ??= frame.top + frame.height / 2;
    const before = svg.getBoundingClientRect();
    resize(Math.min(Math.max(to, Math.min(fitting(), 0.25)), 3));
    const after = svg.getBoundingClientRect();
    const grown = after.width / before.width;
    canvas.scrollBy(after.left + (x - before.left) * grown - x, after.top + (y - before.top) * grown - y);
  }

  const moves = { in: () => zoom(scale() * STEP), out: () => zoom(scale() / STEP), fit: () => zoom(fitting()) };
  const keys = { "+": moves.in, "=": moves.in, "-": moves.out, 0: moves.fit };
  pane.querySelector(".zoom").hidden = false;
  for (const button of pane.querySelectorAll("[data-zoom]")) button.onclick = moves[button.dataset.zoom];
  canvas.onkeydown = (event) => void (event.ctrlKey || event.metaKey || keys[event.key]?.());
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // a pinch on a trackpad also arrives this way
    event.preventDefault();
    zoom(scale() * Math.exp(-event.deltaY / 300), event.clientX, event.clientY);
  };
  canvas.onpointermove = (event) => {
    if (event.pointerType === "mouse" && event.buttons === 1 && event.target !== canvas) {
      canvas.scrollBy(-event.movementX, -event.movementY);
    }
  };
  resize(Math.max(fitting(), LEGIBLE));

  for (const story of pane.querySelectorAll(".story")) story.ontoggle = () => highlight(pane);
}

const openCard = (within) => [...within.querySelectorAll(".assertion:target, .sought")].find((card) => card.offsetParent);

// Light the open assertion, or else the open story, dim the rest, and pan to what is lit.
function highlight(pane) {
  const ids = openCard(pane)?.id.replace("card", "arrow") ?? pane.querySelector(".story[open]")?.dataset.arrows ?? "";
  const arrows = ids.split(" ").filter(Boolean).map((id) => document.getElementById(id));
  const actions = arrows.flatMap((arrow) => [arrow.dataset.head, arrow.dataset.tail]);
  pane.classList.toggle("following", arrows.length > 0);
  for (const arrow of pane.querySelectorAll(".arrow")) arrow.classList.toggle("lit", arrows.includes(arrow));
  for (const box of pane.querySelectorAll(".action")) box.classList.toggle("lit", actions.includes(box.title));
  if (arrows.length) reveal(pane.querySelector(".canvas"), arrows[0].querySelector("rect"));
}

// A label with room for its two actions stays where it is, and any other is centred.
function reveal(canvas, label) {
  const [frame, shape] = [canvas, label].map((element) => element.getBoundingClientRect());
  const shift = (start, end, room) =>
    shape[start] > frame[start] + room && shape[end] < frame[end] - room
      ? 0
      : (shape[start] + shape[end] - frame[start] - frame[end]) / 2;
  canvas.scrollBy(shift("left", "right", 150), shift("top", "bottom", 40));
}

for (const pane of document.querySelectorAll(".pane:has(.canvas)")) {
  enliven(pane, pane.querySelector(".canvas"));
  for (const type of ["load", "hashchange"]) addEventListener(type, () => highlight(pane));
}
addEventListener("load", () => {
  const isNew = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  if (isNew && !document.querySelector(":target")) (openCard(document) ?? document.querySelector(".story[open]"))?.scrollIntoView();
});

// Closing a card leads to its arrow, unless it was a story's step that opened it.
addEventListener("click", (event) => {
  const link = event.target.closest(".steps a, .canvas a");
  if (!link) return;
  const card = document.querySelector(link.getAttribute("href"));
  const steps = [...document.querySelectorAll(".steps a")];
  const back = steps.includes(link) ? (link.id = `step${steps.indexOf(link)}`) : card.id.replace("card", "arrow");
  card.querySelector(".close").setAttribute("href", `#${back}`);
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.target.closest("textarea, input")) openCard(document)?.querySelector(".close").click();
});

// The back-forward cache keeps the lists as they were left, naming the page that came next.
addEventListener("pageshow", (event) => event.persisted && document.querySelector(".picker").reset());

// A choice made by pointer shows at once. Arrow keys also change a list, so they wait for Show.
for (const select of document.querySelectorAll(".picker select")) {
  select.onpointerdown = () => (select.onchange = () => select.form.submit());
  select.onkeydown = () => (select.onchange = null);
}
