// Every version of a model, any two side by side, and promotion.

import { json, may, modelLink, modelPath } from "../api.js";
import { announce, badge, button, card, h, muted, show, table } from "../dom.js";
import { Form, select } from "../form.js";
import { count, fine, fixed, moment, percent } from "../format.js";

const ORIGINS = { train: "Trained", import: "Imported", recalibrate: "Recalibrated" };
const MEASURES = [
  ["Outcome", (m) => (m.kind === "binary" ? `${m.target} = ${m.positive}` : m.target)],
  ["Patients", (m) => count(m.patients ?? m.rows_used)],
  ["Corrected AUC", (m) => fine(m.corrected_auc)],
  ["Corrected Brier score", (m) => fine(m.validation?.corrected?.brier)],
  ["Corrected calibration slope", (m) => fixed(m.validation?.corrected?.calibration_slope)],
  ["Corrected sensitivity", (m) => percent(m.validation?.corrected?.sensitivity)],
  ["Corrected specificity", (m) => percent(m.validation?.corrected?.specificity)],
  ["Patients needed", (m) => count(m.sample_size?.required)],
  ["Notices", (m) => count(m.notices.length)],
];

export async function versionsView(model) {
  const { versions } = await json(modelPath(model.name, "versions"));
  versions.sort((a, b) => b.version - a.version);
  const form = new Form(() => {});

  async function promote({ name, version }) {
    if (!confirm(`Make version ${version} of ${name} live? Every app that uses it switches at once.`)) return;
    await json(modelPath(name, "promote"), { body: { version } });
    announce(`Version ${version} is live.`);
    history.replaceState(null, "", modelLink(name, "versions"));
    dispatchEvent(new HashChangeEvent("hashchange"));
  }

  const status = (found) => {
    if (found.live) return badge("Live", "good");
    if (!may("train")) return "Not live";
    const label = { "aria-label": `Make live: version ${found.version}`, class: "small" };
    return button("Make live", () => form.attempt(() => promote(found)), label);
  };
  const row = (found) => [
    h("a", { href: modelLink(found.name, "", found.version) }, `Version ${found.version}`),
    `${ORIGINS[found.origin]} ${moment(found.created_at)}`,
    count(found.patients ?? found.rows_used), count(found.terms), fine(found.corrected_auc), status(found),
  ];
  const headings = ["Version", "Made", "Patients", "Terms", "Corrected AUC", "Status"];
  return show(form.element,
    form.alert,
    card("Versions", table(headings, versions.map(row))),
    versions.length > 1 && (await comparison(form, model, versions)));
}

async function comparison(form, model, versions) {
  const first = versions.find((v) => v.live) ?? versions.at(-1);
  const second = first.version === model.version ? versions.find((v) => v !== first) : model;
  const choices = versions.map((v) => [v.version, `Version ${v.version}${v.live ? " (live)" : ""}`]);
  const pickers = [first, second].map(({ version }) =>
    select(choices, { onchange: () => form.attempt(compare) }, version));
  const result = h("div");

  async function compare() {
    const pair = await Promise.all(pickers.map((p) => json(modelPath(model.name, "", p.value))));
    const names = pair.map((m) => m.inputs.map((input) => input.name));
    const own = names.map((mine, i) => mine.filter((n) => !names[1 - i].includes(n)).join(", ") || "–");
    show(result, table(["Measure", ...pair.map((m) => `Version ${m.version}`)], [
      ...MEASURES.map(([label, read]) => [label, ...pair.map(read)]),
      ["Inputs that the other lacks", ...own],
    ]));
  }

  await compare();
  return card("Compare",
    muted("Each version is measured on its own training data, which may not be the same patients."),
    h("div", { class: "fields" }, form.field("a", "Compare", pickers[0]), form.field("b", "With", pickers[1])),
    result);
}
