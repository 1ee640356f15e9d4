// How each column was read, and the user's corrections to that.

import { Refusal } from "../api.js";
import { badge, h, muted, show, table } from "../dom.js";
import { select, textBox } from "../form.js";
import { count, figure, span, TYPES } from "../format.js";

const LEFT_OUT = {
  identifier: "Left out: identifier",
  design: "Left out: describes the study",
  name: "Left out: names",
  date: "Left out: dates",
  free_text: "Left out: free text",
  thin_levels: "Left out: many rare values",
  follow_up: "Left out: follow-up time",
  copy: "Left out: a copy",
  empty: "Left out: empty",
  constant: "Left out: one value",
  unreadable: "Cannot be read",
};
const SHOWN_LEVELS = 6;

export function columnEditor(form, columns, onChange) {
  const rows = new Map(columns.map(({ name }) => [name, new Row(form, name)]));
  const headings = ["Column", "Read as", "Values", "Missing", "Missing codes", "Unit"];
  return {
    element: h("div", { class: "column-editor", onchange: onChange },
      muted("Check how each column was read. Missing codes are values that mean “not recorded”, such as 0; 999."),
      table(headings, [...rows.values()].map((row) => row.cells))),

    update(found) {
      for (const column of found) rows.get(column.name)?.update(column);
    },

    options(target) {
      const candidates = [...rows.values()].filter((row) => row.name !== target);
      const names = (wanted) => candidates.filter(wanted).map((row) => row.name);
      const forced = names((row) => row.use.value === "use").length > 0;
      const declared = [...rows.values()].map((row) => [row.name, row.declaration()]);
      return {
        exclude: names((row) => row.use.value === "exclude"),
        categorical: names((row) => row.use.value === "category"),
        features: forced ? names((row) => row.isWanted()) : undefined,
        inputs: Object.fromEntries(declared.filter(([, declaration]) => declaration)),
      };
    },

    /** A column may share its name with an option, as `name` does. Its faults quote it. */
    locate({ message, errors }) {
      const aboutColumn = (fault) => rows.has(fault.field) && fault.message.includes(`\`${fault.field}\``);
      const located = errors.map((fault) => (aboutColumn(fault) ? { ...fault, field: `inputs.${fault.field}` } : fault));
      return new Refusal({ detail: message, errors: located });
    },
  };
}

class Row {
  /** Why the service leaves the column out when it is not asked for. */
  #reason = null;
  #values = h("span", { class: "muted" });
  #missing = h("span");
  #outcome = badge("Outcome", "good");
  #codes = textBox();
  #unit = textBox();
  use = select([["", ""], ["use", "Use anyway"], ["category", "Use as categories"], ["exclude", "Leave out"]]);

  constructor(form, name) {
    const field = (key, label, control) =>
      form.field(`inputs.${name}${key}`, h("span", { class: "unseen" }, `${label}: ${name}`), control);
    this.name = name;
    this.cells = [
      name,
      h("div", {}, this.#outcome, field("", "Read as", this.use)),
      this.#values,
      this.#missing,
      field(".missing_values", "Missing codes", this.#codes),
      field(".unit", "Unit", this.#unit),
    ];
  }

  update({ role, reason, type, levels, min, max, missing }) {
    const [automatic, anyway] = this.use.options;
    this.use.hidden = role === "outcome";
    this.#outcome.hidden = role !== "outcome";
    if (this.use.value === "" && role !== "outcome" && reason !== "not_selected") {
      this.#reason = reason === "unreadable" ? null : reason;
      automatic.text = LEFT_OUT[reason] ?? TYPES[type];
      anyway.hidden = anyway.disabled = !this.#reason || reason === "copy";
    }
    this.#unit.hidden = type !== "number" && !this.#unit.value;
    this.#missing.closest("tr").classList.toggle("left-out", role === "left_out");
    const more = levels.length > SHOWN_LEVELS && ` and ${levels.length - SHOWN_LEVELS} more`;
    show(this.#values, min == null ? [levels.slice(0, SHOWN_LEVELS).join(", ") || "–", more] : span([min, max], figure));
    show(this.#missing, count(missing));
  }

  isWanted() {
    return this.use.value === "" ? !this.#reason : this.use.value !== "exclude";
  }

  declaration() {
    if (/\d,\d/.test(this.#codes.value)) {
      const message = "Put a semicolon between codes, and write decimals with a point.";
      throw Refusal.about(`inputs.${this.name}.missing_values`, message);
    }
    const codes = this.#codes.value.split(/[;,]/).map((code) => code.trim()).filter(Boolean);
    const unit = this.#unit.value.trim() || undefined;
    return (codes.length || unit) && { missing_values: codes, unit };
  }
}
