import { json, may, modelLink } from "../api.js";
import { badge, card, h, muted } from "../dom.js";
import { count, fixed, moment } from "../format.js";

export async function modelsView() {
  const { models } = await json("models");
  const advice = may("train") ? "Train one on a table with a row for each patient." : "Ask whoever trains them.";
  return [
    h("div", { class: "heading" }, h("h1", {}, "Models"),
      may("train") && h("a", { class: "button primary", href: "#/train" }, "Train a model")),
    models.length ? h("ul", { class: "models" }, models.map(entry)) : card("No models yet", muted(advice)),
  ];
}

function entry(model) {
  const fact = (label, value) => h("div", {}, h("dt", {}, label), h("dd", {}, value));
  return h("li", { class: "card" },
    h("div", { class: "heading" },
      h("h2", {}, h("a", { href: modelLink(model.name) }, model.name)),
      model.live ? badge(`Version ${model.version} live`, "good") : badge("Not live")),
    muted("Predicts ", h("b", {}, model.target)),
    h("dl", { class: "facts" },
      fact("Patients", count(model.patients ?? model.rows_used)),
      fact("Terms", count(model.terms)),
      fact("Corrected AUC", fixed(model.corrected_auc))),
    h("small", {}, moment(model.created_at)));
}
