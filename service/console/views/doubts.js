// The service's doubts about a table, and the user's answers to them.

import { button, h, prose, show } from "../dom.js";

const ABOUT_VALUES = ["doubtful_data", "mended", "suspected_missing_code", "suspected_slip"];

export const isDoubt = ({ code }) => ABOUT_VALUES.includes(code);

export function doubtAnswerer(onChange) {
  const element = h("ul", { class: "notices", tabindex: -1, "aria-label": "Doubtful values" });
  let answers = [];

  function change(changed) {
    answers = changed;
    element.focus(); // the button that was pressed is about to go
    onChange();
  }

  const entry = (text, buttons) => h("li", {}, prose(text), h("div", { class: "actions" }, buttons));
  return {
    element,
    update(doubts) {
      show(element,
        doubts.map(({ message, remedies, field, columns }) => entry(message, remedies.map((remedy) =>
          button(prose(remedy.label), () => change([...answers, { ...remedy, column: field ?? columns[0] }]))))),
        answers.map((answer) => entry(`\`${answer.column}\`: ${answer.label}.`,
          button("Undo", () => change(answers.filter((other) => other !== answer))))));
    },
    settle: (options) => answers.map((answer) => answer.options).reduce(merged, options),
  };
}

/** A deep merge with lists joined, which is how a remedy joins a request. */
function merged(old, more) {
  if (Array.isArray(old) && Array.isArray(more)) return [...old, ...more];
  if (![old, more].every((part) => part && typeof part === "object")) return more;
  const joined = Object.entries(more).map(([name, value]) =>
    [name, Object.hasOwn(old, name) ? merged(old[name], value) : value]);
  return { ...old, ...Object.fromEntries(joined) };
}
