import { json, modelPath } from "../api.js";
import { badge, bar, card, h, muted, notices, prose, show, table, tiles } from "../dom.js";
import { Form, select } from "../form.js";
import { count, figure, fixed, percent, span } from "../format.js";

const PERIODS = ["day", "week", "month", "quarter", "year"];
const CALIBRATION = {
  poor: ["Poor", "bad"],
  no_evidence_against: ["No fault seen", "good"],
  unknown: ["Too few outcomes"],
};
const DRIFT = { drifted: ["Drifted", "bad"], stable: ["Stable", "good"], too_few_rows: ["Too few rows"] };

export async function monitoringView({ name }) {
  const form = new Form(load);
  const period = select(PERIODS.map((p) => [p, p]), { onchange: () => form.attempt(load) }, "month");
  const results = h("div");

  async function load() {
    const found = await json(`${modelPath(name, "monitoring")}?period=${period.value}`);
    const used = found.versions.filter((v) => v.predictions).sort((a, b) => b.version - a.version);
    const inputs = await Promise.all(used.map(async (v) => (await json(modelPath(name, "", v.version))).inputs));
    show(results,
      tiles(["Predictions", count(found.predictions), "over all versions"],
        ["Outcomes recorded", count(found.outcomes)],
        ["Still without an outcome", percent(found.share_without_outcome), "left out of performance"]),
      used.map((version, i) => versionCard(version, inputs[i])),
      !used.length && card("Not used yet", muted("Volume, performance and drift appear after the first prediction.")));
  }

  await load();
  return show(form.element,
    h("div", { class: "inline" }, form.field("period", "Group by", period)), form.alert, results);
}

function versionCard(version, inputs) {
  const busiest = Math.max(...version.periods.map((period) => period.predictions));
  const periods = version.periods.toReversed().map((period) => resultRow(period.start, period, busiest));
  const drift = version.drift.toSorted((a, b) => (b.psi ?? 0) - (a.psi ?? 0));
  return card([`Version ${version.version} `, version.live && badge("Live", "good")],
    version.calibration === "poor" ? notices([{ message: version.note }]) : muted(prose(version.note)),
    table(["From", "Predictions", "Outcomes", "AUC", "Observed / expected", "Calibration slope", "Calibration"],
      periods.length > 1 ? [resultRow("All periods", version), ...periods] : periods),
    drift.length > 0 && [
      h("h3", {}, "Drift of inputs"),
      muted("How each input is spread ", h("span", { class: "key training" }, "in training"), " and ",
        h("span", { class: "key" }, "in use"), ". The stability index (PSI) is 0 when the two agree."),
      h("ul", { class: "drift" }, drift.map((found) => driftChart(found, inputs))),
    ]);
}

function resultRow(title, { predictions, outcomes, performance, calibration }, busiest) {
  const estimate = (key) => h("span", {}, fixed(performance?.[key]),
    performance?.[`${key}_ci95`] && h("small", {}, span(performance[`${key}_ci95`], fixed)));
  return [
    title,
    h("span", {}, count(predictions), busiest && bar(predictions / busiest)),
    count(outcomes),
    ...["auc", "observed_expected_ratio", "calibration_slope"].map(estimate),
    badge(...CALIBRATION[calibration]),
  ];
}

function driftChart({ input, status, psi, edges, training, recent }, inputs) {
  const bins = edges
    ? [...edges.map((edge) => `up to ${figure(edge)}`), edges.length ? `above ${figure(edges.at(-1))}` : "any"]
    : inputs.find(({ name }) => name === input).levels;
  const shares = [...bins, "missing"].map((bin, i) => [bin, training[i], recent[i]])
    .filter(([, before, now]) => before || now);
  const tallest = Math.max(...training, ...recent);
  const describe = ([bin, before, now]) => `${bin}: ${percent(before)} in training, ${percent(now)} in use`;
  const column = (share) => h("span", { style: { height: `${(100 * share) / tallest}%` } });
  return h("li", {},
    h("div", { class: "heading" },
      h("div", {}, h("b", {}, input), psi != null && h("small", {}, `PSI ${fixed(psi)}`)),
      badge(...DRIFT[status])),
    h("div", { class: "columns", role: "img", "aria-label": shares.map(describe).join("; ") },
      shares.map((bin) => h("span", { title: describe(bin) }, bin.slice(1).map(column)))),
    h("small", { class: "ends" }, h("span", {}, shares[0][0]), h("span", {}, shares.at(-1)[0])));
}
