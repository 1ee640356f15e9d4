// One prediction: the number, the picture and what drives it.

import { bar, h, muted, notices, svg } from "../dom.js";
import { figure, fixed, risk, span } from "../format.js";

const PERSON = "M6 1a2.2 2.2 0 1 1 0 4.4a2.2 2.2 0 0 1 0-4.4zM2.2 12.5v-3a3 3 0 0 1 3-3h1.6a3 3 0 0 1 3 3v3z";

export function riskView(model, features, answer) {
  const binary = model.kind === "binary";
  const outcome = `${model.target}\u00a0=\u00a0${binary ? model.positive : answer.label}`;
  const imputed = answer.imputed.map((name) => ({ message: `\`${name}\` was missing, and was imputed.` }));
  const classes = Object.entries(answer.probabilities ?? {}).sort((a, b) => b[1] - a[1]);
  const likeliest = classes.find(([name]) => name === String(answer.label)) ?? classes[0];
  return [
    h("h2", {}, binary ? `Risk of ${outcome}` : `Most likely: ${outcome}`),
    model.study.outcome_definition && muted(model.study.outcome_definition),
    h("p", { class: "risk" }, h("b", {}, risk(answer.probability)),
      answer.probability_ci95 && h("span", {}, `95% interval ${span(answer.probability_ci95, risk)}`)),
    binary && muted("Label ", h("b", {}, String(answer.label)),
      `, at a threshold of ${figure(100 * answer.threshold)}%.`),
    notices([...answer.warnings, ...imputed]),
    people(answer.probability, outcome),
    !binary && [h("h3", {}, "Every class"), h("ul", { class: "bars" }, classes.map(([name, p]) =>
      h("li", {}, h("span", {}, name), bar(p), h("span", {}, risk(p)))))],
    drivers(binary ? answer.contributions : answer.contributions[likeliest[0]], features, outcome),
    h("small", {}, "Prediction ", h("code", {}, answer.id)),
  ];
}

function people(probability, outcome) {
  const affected = Math.round(100 * probability);
  const amount = { 0: "fewer than 1", 100: "more than 99" }[affected] ?? `about ${affected}`;
  const caption = `Of 100 patients like this one, ${amount} would have ${outcome}.`;
  const person = (_, i) => svg("path", {
    d: PERSON,
    class: i < affected && "affected",
    transform: `translate(${12 * (i % 20)} ${15 * Math.floor(i / 20)})`,
  });
  return h("figure", { class: "people" },
    svg("svg", { viewBox: "0 0 240 74", "aria-hidden": "true" }, Array.from({ length: 100 }, person)),
    h("figcaption", {}, caption));
}

function drivers(contributions, features, outcome) {
  const sorted = Object.entries(contributions).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const largest = Math.abs(sorted[0][1]) || 1;
  const row = ([name, share]) => h("li", {},
    h("span", {}, name, " ", h("span", { class: "muted" }, String(features[name] ?? "imputed"))),
    h("span", { class: "either-way" },
      bar(Math.max(-share, 0) / largest, "lowers"), bar(Math.max(share, 0) / largest, "raises")),
    h("span", {}, `${share >= 0.005 ? "+" : ""}${fixed(share)}`));
  return [
    h("h3", {}, "What drives it"),
    muted(`Against a typical patient, in log odds. Bars to the right point towards ${outcome}. `,
      "A typical value adds 0. These are associations, not causes."),
    h("ul", { class: "bars" }, sorted.map(row)),
  ];
}
