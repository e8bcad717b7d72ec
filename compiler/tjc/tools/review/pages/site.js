
"use strict";

// Marks a statement on both sides. The pane that was clicked stays where it is, and
// each further click moves the other one on to the statement's next piece.
let shown = { key: "", clicks: 0 };

function show(key, clickedPane) {
  shown = { key, clicks: clickedPane && key === shown.key ? shown.clicks + 1 : 0 };
  for (const old of document.querySelectorAll(".shown")) old.classList.remove("shown");
  for (const pane of document.querySelectorAll(".pane")) {
    const parts = [...pane.querySelectorAll(`[data-key|="${key}"]`)];
    for (const part of parts) part.classList.add("shown");
    if (pane === clickedPane || !parts.length) continue;
    const lines = new Set(parts.map((part) => part.closest("[data-line]")));
    const pieces = [...lines].filter((line) => !lines.has(line.previousElementSibling));
    // First comes the definition, or the code under the comment that quotes it.
    const sign = pane.id === "python" ? /^\s*#/ : /[({]/;
    const main = parts.find((it) => it.dataset.key === key && sign.test(it.textContent));
    const isMain = (line) => line.contains(main ?? null);
    pieces.sort((a, b) => isMain(b) - isMain(a));
    pane.scrollTop = pieces[shown.clicks % pieces.length].offsetTop - pane.clientHeight / 3;
  }
}

function showAddressed() {
  const key = document.getElementById(location.hash.slice(1))?.dataset.shows;
  if (key) show(key, null);
}

for (const pane of document.querySelectorAll(".pane")) {
  pane.addEventListener("click", (event) => {
    const part = event.target.closest("[data-key]");
    if (part) show(part.dataset.key, pane);
  });
}
addEventListener("hashchange", showAddressed);
showAddressed();

// A graph is shrunk to the page only while its text stays legible.
for (const figure of document.querySelectorAll("figure:has(svg)")) {
  const button = figure.querySelector("button");
  const scale = figure.clientWidth / figure.querySelector("svg").getAttribute("width");
  const toggle = () => {
    button.textContent = figure.classList.toggle("actual") ? "Fit to page" : "Actual size";
  };
  button.hidden = scale >= 1;
  button.addEventListener("click", toggle);
  if (scale < 0.75) toggle();
}
