// Choosing a table, and settling how it is read when the service cannot tell.

import { h } from "./dom.js";
import { select, textBox } from "./form.js";

const AUTOMATIC = ["", "From the file"];

export function filePicker(form, { onFile, onFormat }) {
  const input = h("input", { type: "file", onchange: () => choose(input.files[0]) });
  const name = h("b", {}, "Drop a file here, or choose one");
  const formats = {
    delimiter: select([AUTOMATIC, [",", "Comma"], [";", "Semicolon"], ["\t", "Tab"], ["|", "Bar"]]),
    decimal: select([AUTOMATIC, [".", "Point: 5.2"], [",", "Comma: 5,2"]]),
    encoding: textBox({ placeholder: AUTOMATIC[1] }),
    sheet: textBox({ placeholder: AUTOMATIC[1] }),
  };
  const labels = { delimiter: "Delimiter", decimal: "Decimal mark", encoding: "Encoding", sheet: "Sheet" };

  const field = form.field("file", [name, h("small", {}, "CSV, TSV, Excel, SPSS, Stata, SAS, Parquet or JSON Lines")], input);
  field.classList.add("drop");
  field.addEventListener("dragover", () => field.classList.add("over"));
  field.addEventListener("dragleave", () => field.classList.remove("over"));
  field.addEventListener("drop", (event) => choose(event.dataTransfer.files[0]));

  function choose(file) {
    field.classList.remove("over");
    if (!file) return;
    picker.file = file;
    name.textContent = file.name;
    field.classList.add("chosen");
    input.value = ""; // so that the same file can be chosen again once it has been mended
    for (const control of Object.values(formats)) control.value = "";
    onFile();
  }

  const picker = {
    file: null,
    element: [
      field,
      h("details", { onchange: onFormat }, h("summary", {}, "File format"),
        h("div", { class: "fields" },
          Object.entries(formats).map(([key, control]) => form.field(key, labels[key], control)))),
    ],
    options: () => Object.fromEntries(
      Object.entries(formats).filter(([, c]) => c.value).map(([key, c]) => [key, c.value])),
  };
  return picker;
}
