// Building pages. A string only ever becomes a text node, so users' text cannot become markup.

import { reworded } from "./wording.js";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return show(element, children);
}

export const h = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace an element's children. Lists are flattened; false and null are skipped. */
export function show(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((c) => c !== false && c != null));
  return element;
}

export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

/** A message from the service, with its `quoted names` set as code. */
export const prose = (text) =>
  reworded(text).split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));

export const muted = (...children) => h("p", { class: "muted" }, children);
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);
export const card = (title, ...children) =>
  h("section", { class: "card" }, h("h2", {}, title), children);
export const button = (text, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, text);

export const notices = (found) =>
  found.length > 0 && h("ul", { class: "notices" }, found.map((n) => h("li", {}, prose(n.message))));

/** Headline figures, each as [label, value, note]. */
export const tiles = (...figures) =>
  h("dl", { class: "tiles" }, figures.filter(Boolean).map(([label, value, note]) =>
    h("div", {}, h("dt", {}, label), h("dd", {}, value, note && h("small", {}, note)))));

/** A row's first cell is its heading. On a phone each row becomes a block of labelled cells. */
export function table(headings, rows) {
  const row = ([first, ...cells]) =>
    h("tr", {}, h("th", { scope: "row" }, first),
      cells.map((cell, i) => h("td", { "data-label": headings[i + 1] }, cell)));
  return h("table", {},
    h("thead", {}, h("tr", {}, headings.map((text) => h("th", { scope: "col" }, text)))),
    h("tbody", {}, rows.map(row)));
}

export const bar = (share, tone = "") =>
  h("span", { class: `bar ${tone}` }, h("span", { style: { width: `${100 * share}%` } }));

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
