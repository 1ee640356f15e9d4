// Forms whose errors appear beside the field that the service names.

import { Refusal } from "./api.js";
import { h, prose, show } from "./dom.js";

let ids = 0;

export const textBox = (attributes = {}) =>
  h("input", { type: "text", spellcheck: "false", autocapitalize: "off", ...attributes });

/** A drop-down of [value, text] pairs. */
export const select = (choices, attributes = {}, chosen = undefined) =>
  h("select", attributes, choices.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text)));

export const choice = (text, attributes) =>
  h("label", { class: "choice" }, h("input", attributes), h("span", {}, text));

/** Typed text as a number. Other text is passed on, for the service to say what it accepts. */
export function typedNumber(field, text) {
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    const readings = [".", ""].map((mark) => text.replace(",", mark)).join(" or ");
    throw Refusal.about(field, `This comma can be read in two ways. Type ${readings}.`);
  }
  const plain = text.replace(",", ".").replace("−", "-");
  const isNumber = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) && Number.isFinite(+plain);
  return isNumber ? Number(plain) : text;
}

export class Form {
  #fields = new Map();
  #busy = false;
  /** Takes whatever belongs to no field. */
  alert = h("div", { class: "alert", role: "alert", tabindex: -1 });

  constructor(onSubmit, attributes = {}) {
    const onsubmit = (event) => {
      event.preventDefault();
      if (!this.#busy) this.attempt(onSubmit);
    };
    this.element = h("form", { novalidate: true, autocomplete: "off", onsubmit, ...attributes });
  }

  /** A labelled control that receives the errors about `name`. */
  field(name, label, control, hint) {
    const id = (control.id = `field-${++ids}`);
    const error = h("div", { class: "error", id: `${id}-error`, role: "alert" });
    control.setAttribute("aria-describedby", `${id}-error ${id}-hint`);
    this.#fields.set(name, { control, error });
    const isGroup = control.matches("fieldset");
    if (isGroup) control.prepend(h("legend", {}, label));
    return h("div", { class: "field" },
      !isGroup && h("label", { for: id }, label), control, error,
      h("small", { id: `${id}-hint` }, hint));
  }

  /** Run `action`, and show the refusal if there is one. */
  async attempt(action) {
    this.clear();
    this.#setBusy(true);
    try {
      await action();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.refuse(error)?.focus();
    } finally {
      this.#setBusy(false);
    }
  }

  clear() {
    show(this.alert);
    for (const { control, error } of this.#fields.values()) {
      control.removeAttribute("aria-invalid");
      show(error);
    }
  }

  /** Returns the first thing at fault. */
  refuse({ message, errors }) {
    const addsAdvice = message && !errors.some((fault) => message.includes(fault.message));
    const unplaced = addsAdvice ? [h("p", {}, prose(message))] : [];
    for (const alike of Map.groupBy(errors, (fault) => fault.field + fault.message).values()) {
      const [fault] = alike;
      const rows = alike.map(({ row }) => row).filter(Boolean);
      const where = rows.length > 0 && `${rows.length > 1 ? "Rows" : "Row"} ${rows.join(", ")}: `;
      const text = h("p", {}, where, prose(fault.message));
      const place = this.#fields.get(fault.field);
      if (place?.control.isConnected) {
        place.control.setAttribute("aria-invalid", "true");
        place.control.closest("details")?.setAttribute("open", "");
        place.error.append(text);
      } else unplaced.push(text);
    }
    show(this.alert, unplaced);
    const invalid = this.element.querySelector("[aria-invalid]");
    return invalid?.querySelector("input") ?? invalid ?? this.alert;
  }

  #setBusy(busy) {
    this.#busy = busy;
    this.element.classList.toggle("busy", busy);
  }
}
