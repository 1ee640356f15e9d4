import { call, Refusal, upload } from "../api.js";
import { announce, button, download, h, muted, notices, prose, show, tiles } from "../dom.js";
import { filePicker } from "../file-picker.js";
import { Form } from "../form.js";
import { count, plural } from "../format.js";

export function scoreView(model) {
  const result = h("div");
  const form = new Form(score, { class: "card" });
  let changes = 0;
  const forget = () => { changes++; form.clear(); show(result); };
  const picker = filePicker(form, { onFile: forget, onFormat: forget });

  async function score() {
    const { file } = picker;
    if (!file) throw Refusal.about("file", "Choose a file first.");
    forget();
    const asked = changes;
    const body = upload(file, { ...picker.options(), model: model.name, version: model.version });
    const reply = await call("predict/file", { body });
    const blob = await reply.blob();
    if (asked !== changes) return;
    const [scored, refused] = ["Scored", "Refused"].map((n) => Number(reply.headers.get(`X-Rows-${n}`)));
    const save = button("Download scored file",
      () => download(blob, `${file.name.replace(/\.\w+$/, "")}-scored.csv`), { class: "primary" });
    show(result, h("h3", {}, "Result"),
      tiles(["Rows scored", count(scored)], ["Rows refused", count(refused)]),
      refused > 0 && notices([{ message: "The `error` column says why each row was refused." }]),
      notices(JSON.parse(reply.headers.get("X-Notices") ?? "[]")),
      save);
    save.focus();
    announce(`${plural(scored, "row")} scored, ${count(refused)} refused.`);
  }

  return show(form.element,
    h("h2", {}, "Score a file"),
    muted(prose("You get your table back with `probability`, `label` and `error` added. It needs the columns "),
      model.inputs.map((input, i) => [i > 0 && ", ", h("b", {}, input.name)]), "."),
    picker.element, form.alert, h("div", { class: "actions" }, h("button", { class: "primary" }, "Score")), result);
}
