// A form made from the model's inputs. Nothing is prefilled: a default would be a silent guess.

import { json } from "../api.js";
import { announce, h, muted, show } from "../dom.js";
import { Form, select, textBox, typedNumber } from "../form.js";
import { figure, risk, span } from "../format.js";
import { riskView } from "./risk.js";

export function predictView(model) {
  const controls = model.inputs.map(control);
  const result = h("section", { class: "card result", tabindex: -1, "aria-label": "Result" });
  let edits = 0;

  // A risk never stays on screen beside values that it was not computed from.
  function forget() {
    edits++;
    show(result, h("h2", {}, "Risk"), muted("Fill in the patient’s values to see the risk and what drives it."));
  }

  async function predict() {
    forget();
    const asked = edits;
    const features = Object.fromEntries(
      model.inputs.map((input, i) => [input.name, valueOf(input, controls[i].value.trim())]));
    const body = { model: model.name, version: model.version, features, explain: true };
    const answer = await json("predict", { body });
    if (asked !== edits) return;
    show(result, riskView(model, features, answer)).focus();
    announce(`Probability ${risk(answer.probability)}, label ${answer.label}.`);
  }

  const form = new Form(predict, {
    class: "card",
    oninput: forget,
    onreset: () => { form.clear(); forget(); },
  });
  show(form.element,
    h("h2", {}, "Patient"),
    model.study.intended_use && muted(model.study.intended_use),
    h("div", { class: "fields" }, model.inputs.map((input, i) =>
      form.field(input.name, label(input), controls[i], hint(input)))),
    form.alert,
    h("div", { class: "actions" },
      h("button", { class: "primary" }, "Calculate risk"), h("button", { type: "reset" }, "Clear")));
  forget();
  return h("div", { class: "split" }, form.element, result);
}

function control({ type, levels, min }) {
  // A phone's decimal keypad has no minus sign.
  if (type === "number") return textBox({ inputmode: min != null && min >= 0 && "decimal" });
  return select([["", "Choose…"], ...levels.map((level) => [level, level])]);
}

function valueOf(input, text) {
  if (text === "") return null;
  return input.type === "number" ? typedNumber(input.name, text) : text;
}

const label = ({ name, unit }) => [name, unit && h("span", { class: "muted" }, ` (${unit})`)];

const hint = ({ description, training_range: range, imputed_as: fill }) =>
  [description, range && `Trained on ${span(range, figure)}`, fill != null && "Leave blank if unknown"]
    .filter(Boolean).join(" · ");
