// Choosing the column to predict, and which of its values are the event.

import { h, show } from "../dom.js";
import { choice, select } from "../form.js";
import { count, withEvent } from "../format.js";

export function outcomeChooser(form, columns, onChange) {
  const target = select([["", "Choose…"], ...columns.map(({ name }) => [name, name])], {
    onchange() { list([]); onChange(); },
  });
  const values = h("div", { class: "choices" });
  const hint = h("span");
  const group = h("fieldset", { onchange: onChange }, values);
  const positive = form.field("positive", "Values that count as the event", group, hint);
  const ticked = () => [...values.querySelectorAll(":checked")].map((box) => box.value);
  let listed;

  function list(levels) {
    listed = JSON.stringify(levels);
    const [kept, type] = [ticked(), levels.length > 2 ? "checkbox" : "radio"];
    show(values, levels.map((value) =>
      choice(value, { type, name: "positive", value, checked: kept.includes(value) })));
    positive.hidden = !levels.length;
  }

  list([]);
  return {
    element: h("div", { class: "fields wide" }, form.field("target", "Column to predict", target), positive),
    target: () => target.value,
    options() {
      const events = ticked();
      return { target: target.value, positive: events.length > 1 ? events : events[0] };
    },
    update({ columns, classes, data }) {
      const levels = columns.find(({ role }) => role === "outcome")?.levels ?? [];
      if (JSON.stringify(levels) !== listed) list(levels); // rebuilding would lose the focus
      if (levels.length === 2 && classes.length === 2 && !ticked().length) {
        for (const box of values.querySelectorAll("input")) box.checked = box.value === String(classes[1]);
      }
      show(hint,
        data.events != null && `${count(withEvent(data))} of ${count(data.patients)} patients had the event. `,
        levels.length > 2 && "With none ticked, the model gives a probability for each value.");
    },
  };
}
