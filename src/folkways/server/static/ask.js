const PAUSE = 150; // milliseconds between looks at a running inquiry
const PAUSE_WHEN_UNREACHABLE = 2000;

const strategy = document.querySelector("select[name=strategy]");
const inquiry = document.getElementById("inquiry");

function explainStrategy() {
  for (const line of document.querySelectorAll("[data-strategy]")) {
    line.hidden = line.dataset.strategy !== strategy.value;
  }
}

// Only what differs is replaced, so that a selection, the focus or a click survives.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!old.cloneNode().isEqualNode(fresh.cloneNode())) return old.replaceWith(fresh);
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((node, at) => (olds[at] ? patch(olds[at], node) : old.append(node)));
  for (const node of olds.slice(freshes.length)) node.remove();
}

// A document that is already shown stays as it is, since someone may be correcting it.
function showEvidence(fresh) {
  const [old, focused] = [document.getElementById("evidence"), document.activeElement];
  for (const piece of fresh.querySelectorAll(".document")) {
    const form = document.getElementById(piece.id)?.querySelector("details[open]");
    if (form) piece.querySelector("details")?.replaceWith(form);
  }
  old.replaceWith(fresh);
  focused.focus({ preventScroll: true });
}

function show(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("inquiry");
  patch(document.getElementById("answers"), fresh.querySelector("#answers"));
  if (fresh.dataset.stage !== inquiry.dataset.stage) showEvidence(fresh.querySelector("#evidence"));
  inquiry.dataset.stage = fresh.dataset.stage;
  inquiry.toggleAttribute("data-running", "running" in fresh.dataset);
  for (const tag of inquiry.querySelectorAll("[data-cites]")) {
    tag.hidden = !fresh.dataset.cited.split(" ").includes(tag.dataset.cites);
  }
}

// An address that was opened with a key in it may not be fetched, so none is taken relative to it.
const request = (path, options) => fetch(location.origin + inquiry.dataset.address + path, options);

async function follow() {
  const notice = document.getElementById("unreachable");
  while ("running" in inquiry.dataset) {
    await new Promise((wake) => setTimeout(wake, notice.hidden ? PAUSE : PAUSE_WHEN_UNREACHABLE));
    try {
      const response = await request(`/progress?shown=${inquiry.dataset.stage}`);
      if (response.ok) show(await response.text());
      notice.hidden = response.ok;
      if (response.status === 404) return; // the server was restarted
    } catch {
      notice.hidden = false;
    }
  }
}

strategy.addEventListener("change", explainStrategy);
addEventListener("pageshow", explainStrategy);
inquiry?.addEventListener("submit", (event) => {
  if (!event.target.matches("[action$='/stop']")) return;
  event.preventDefault(); // loading the page again would lose a correction that is being typed
  request("/stop", { method: "POST", redirect: "manual" });
});
if (inquiry) follow();

// On a phone, the form fills the screen above the answers.
const isNew = performance.getEntriesByType("navigation")[0]?.type === "navigate" && !location.hash;
if (isNew && inquiry?.getBoundingClientRect().top > 0.75 * innerHeight) inquiry.scrollIntoView();
