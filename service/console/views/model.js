// The frame around one model's pages.

import { json, may, modelLink, modelPath } from "../api.js";
import { badge, h } from "../dom.js";
import { monitoringView } from "./monitoring.js";
import { overviewView } from "./overview.js";
import { predictView } from "./predict.js";
import { reportView } from "./report.js";
import { scoreView } from "./score.js";
import { versionsView } from "./versions.js";

const TABS = [
  { path: "", title: "Overview", role: "predict", view: overviewView },
  { path: "predict", title: "Try a patient", role: "predict", view: predictView },
  { path: "score", title: "Score a file", role: "predict", view: scoreView },
  { path: "report", title: "Report", role: "train", view: reportView },
  { path: "versions", title: "Versions", role: "predict", view: versionsView },
  { path: "monitoring", title: "Monitoring", role: "train", view: monitoringView },
];

export async function modelView(name, path, version) {
  const tabs = TABS.filter((tab) => may(tab.role));
  const current = tabs.find((tab) => tab.path === path) ?? tabs[0];
  const model = await json(modelPath(name, "", version));
  return [
    h("div", { class: "title" }, h("h1", {}, model.name),
      h("span", { class: "muted" }, `Version ${model.version}`),
      model.live ? badge("Live", "good") : badge("Not live", "caution")),
    h("nav", { class: "tabs", "aria-label": "Model" }, tabs.map((tab) =>
      h("a", { href: modelLink(name, tab.path, version), "aria-current": tab === current && "page" },
        tab.title))),
    await current.view(model),
  ];
}
