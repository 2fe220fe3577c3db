// A filter hides the rows whose heading lacks its text.
const fold = (text) => text.normalize("NFKD").replace(/\p{Mn}/gu, "").toLowerCase().trim();
for (const input of document.querySelectorAll("input[data-filter]")) {
  input.closest("label").hidden = false;
  input.oninput = () => {
    for (const row of document.querySelectorAll(input.dataset.filter)) {
      row.hidden = !fold(row.firstElementChild.textContent).includes(fold(input.value));
    }
  };
}

for (const button of document.querySelectorAll("[data-dismiss]")) {
  button.hidden = false;
  button.onclick = () => button.form.remove();
}

// A line must not break after a flag's dashes.
for (const code of document.querySelectorAll(".command > code")) {
  const whole = (flag) => Object.assign(document.createElement("span"), { textContent: flag });
  code.replaceChildren(...code.textContent.split(/(--[a-z-]+)/).map((part, n) => (n % 2 ? whole(part) : part)));
}

// One click copies a command, where the browser lets a page do that.
for (const button of navigator.clipboard ? document.querySelectorAll(".command > button") : []) {
  const command = button.previousElementSibling.textContent;
  button.hidden = false;
  button.onclick = () => navigator.clipboard.writeText(command).then(() => (button.textContent = "Copied"));
}
