import { card, h, muted, notices, prose, table, tiles } from "../dom.js";
import { count, figure, fixed, span, TYPES, withEvent } from "../format.js";

export function overviewView(model) {
  return [
    headline(model),
    model.notices.length > 0 && card("Notices", notices(model.notices)),
    card("About", about(model)),
    card("Inputs", table(["Input", "Kind", "In training", "If missing"], model.inputs.map(inputRow))),
  ];
}

function headline({ data, validation, sample_size: size }) {
  const corrected = validation?.corrected;
  return tiles(
    data && ["Patients", count(data.patients ?? data.rows_used),
      data.events == null ? `of ${count(data.rows_read)} rows read` : `${count(withEvent(data))} with the event`],
    corrected && ["Corrected AUC", fixed(corrected.auc), `apparent ${fixed(validation.apparent.auc)}`],
    validation && !corrected && ["Apparent AUC", fixed(validation.apparent.auc), "not validated, so too good"],
    corrected?.calibration_slope != null &&
      ["Calibration slope", fixed(corrected.calibration_slope), "corrected; 1 is ideal"],
    size && ["Sample size", size.enough ? "Enough" : "Too small", `${count(size.required)} patients needed`]);
}

function about({ target, kind, positive, classes, study, source, validation }) {
  const entries = [
    ["Predicts", kind === "binary" ? `${target} = ${positive}` : `${target}: ${classes.join(", ")}`],
    ["Outcome", study.outcome_definition],
    ["Population", study.population],
    ["Intended use", study.intended_use],
    ["Source", source],
    ["Validation", validation?.note && prose(validation.note)],
  ];
  return h("dl", { class: "pairs" },
    entries.filter(([, text]) => text).map(([label, text]) => [h("dt", {}, label), h("dd", {}, text)]));
}

const inputRow = (input) => [
  [input.name, input.description && muted(input.description)],
  TYPES[input.type],
  input.levels?.join(", ") ?? `${span(input.training_range, figure)} ${input.unit ?? ""}`,
  input.imputed_as == null ? "Refused" : "Imputed",
];
