// From a file to a model. Each change asks the service again how it would read the table.

import { json, modelLink, Refusal, upload } from "../api.js";
import { announce, card, h, muted, notices, show, tiles } from "../dom.js";
import { filePicker } from "../file-picker.js";
import { choice, Form, textBox, typedNumber } from "../form.js";
import { count, plural } from "../format.js";
import { columnEditor } from "./columns.js";
import { doubtAnswerer, isDoubt } from "./doubts.js";
import { runJob } from "./job.js";
import { outcomeChooser } from "./outcome.js";

const NOT_READY = "The table is not ready for training: see the messages in red.";
const STUDY = { population: "Population", intended_use: "Intended use", outcome_definition: "Outcome definition" };

export function trainView() {
  const form = new Form(train);
  const [reading, steps, findings, progress] = [h("small"), h("div"), h("div"), h("div")];
  const picker = filePicker(form, { onFile: startOver, onFormat: startOver });
  const settings = modelSettings(form, refresh);
  let outcome, columns, doubts, pending, previewed;

  function tableOptions() {
    const chosen = { ...picker.options(), ...outcome?.options(), ...columns?.options(outcome.target()), missing: settings.missing() };
    return doubts?.settle(chosen) ?? chosen;
  }

  function startOver() {
    outcome = columns = doubts = undefined;
    for (const part of [reading, steps, findings]) show(part);
    submit.hidden = true;
    if (picker.file) refresh();
  }

  function refresh() {
    previewed = preview();
  }

  async function preview() {
    pending?.abort();
    const { signal } = (pending = new AbortController());
    form.element.classList.add("reading");
    try {
      const found = await json("preview", { body: upload(picker.file, tableOptions()), signal });
      form.clear();
      display(found);
      if (found.problems.length) form.refuse(columns.locate({ message: NOT_READY, errors: found.problems }));
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Refusal)) throw error;
      form.clear();
      show(findings);
      form.refuse(error);
    } finally {
      if (signal === pending.signal) form.element.classList.remove("reading");
    }
  }

  function display(found) {
    if (!columns) {
      outcome = outcomeChooser(form, found.columns, refresh);
      columns = columnEditor(form, found.columns, refresh);
      doubts = doubtAnswerer(refresh);
      show(steps, card("2. Outcome", outcome.element), card("3. Columns", columns.element, doubts.element),
        card("4. Model", findings, settings.element));
      submit.hidden = false;
    }
    outcome.update(found);
    columns.update(found.columns);
    doubts.update([...found.problems, ...found.notices].filter(isDoubt));
    const { rows_read: read, rows_used: used, events } = found.data;
    show(reading, `${plural(read, "row")}, ${plural(found.columns.length, "column")}. `, describe(found.file));
    show(findings,
      tiles(["Rows used", count(used), `of ${count(read)}`], events != null && ["Events", count(events)],
        ["Terms", count(found.terms)]),
      notices(found.notices.filter((notice) => !isDoubt(notice))));
    announce(`${count(used)} of ${plural(read, "row")} would be used. ${plural(found.notices.length, "notice")}.`);
  }

  async function train() {
    await previewed;
    form.clear();
    if (!outcome?.target()) throw Refusal.about("target", "Choose the column to predict.");
    const options = { ...tableOptions(), ...settings.options(), wait: 0 };
    editable.inert = submit.hidden = true;
    try {
      const version = await runJob(progress, upload(picker.file, options));
      announce(`Version ${version} of ${options.name} is trained.`);
      if (form.element.isConnected) location.hash = modelLink(options.name, "", version);
    } catch (error) {
      throw error instanceof Refusal ? columns.locate(error) : error;
    } finally {
      editable.inert = submit.hidden = false;
    }
  }

  const editable = h("div", {}, card("1. Data", picker.element, reading), steps);
  const submit = h("button", { class: "primary", hidden: true }, "Train model");
  return show(form.element,
    h("h1", {}, "Train a model"),
    muted("Use a table with one row for each patient. The file is erased when training ends."),
    editable, form.alert, progress, submit);
}

function describe({ format, encoding, delimiter, decimal, sheet, header_row: header }) {
  const parts = [format, encoding, delimiter && `delimiter “${delimiter.replace("\t", "tab")}”`,
    decimal && `decimal mark “${decimal}”`, sheet && `sheet “${sheet}”`, header && `header in row ${header}`];
  return `Read as ${parts.filter(Boolean).join(" · ")}.`;
}

function modelSettings(form, onMissingChange) {
  const [name, threshold] = [textBox(), textBox({ inputmode: "decimal", placeholder: "0.5" })];
  const study = Object.keys(STUDY).map((key) => [key, textBox()]);
  const missing = h("fieldset", { onchange: onMissingChange },
    choice("Leave those rows out", { type: "radio", name: "missing", value: "drop", checked: true }),
    choice("Fill the gaps in (impute)", { type: "radio", name: "missing", value: "impute" }));
  return {
    element: [
      h("div", { class: "fields wide" },
        form.field("missing", "Rows with missing values", missing,
          "If most rows have gaps, fill them in, or leave out the emptiest columns."),
        form.field("name", "Model name", name,
          "Letters, digits, hyphens; no spaces. An existing name gets a new version, not yet live.")),
      h("details", {}, h("summary", {}, "Threshold and description"),
        h("div", { class: "fields" },
          form.field("threshold", "Threshold", threshold, "The label is positive from this probability up."),
          study.map(([key, box]) => form.field(key, STUDY[key], box, "Printed in the report.")))),
    ],
    missing: () => missing.querySelector(":checked").value,
    options() {
      if (!name.value.trim()) throw Refusal.about("name", "Give the model a name.");
      return {
        name: name.value.trim(),
        threshold: threshold.value.trim() ? typedNumber("threshold", threshold.value.trim()) : undefined,
        ...Object.fromEntries(study.map(([key, box]) => [key, box.value.trim() || undefined])),
      };
    },
  };
}
