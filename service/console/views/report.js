// The service's report, in a frame that can run no script and load nothing.

import { call, modelPath } from "../api.js";
import { button, download, h } from "../dom.js";

export async function reportView({ name, version }) {
  const blob = await (await call(modelPath(name, "report", version))).blob();
  const markup = await blob.text();
  const frame = h("iframe", {
    title: "Report",
    class: "report",
    src: "static/report-frame.html",
    sandbox: "allow-same-origin allow-modals",
    onload() {
      const page = frame.contentDocument.documentElement;
      page.innerHTML = markup;
      const fit = () => { frame.style.height = `${Math.ceil(page.getBoundingClientRect().height)}px`; };
      new ResizeObserver(() => requestAnimationFrame(fit)).observe(page);
    },
  });
  return [
    h("div", { class: "actions" },
      button("Print", () => frame.contentWindow.print()),
      button("Download", () => download(blob, `${name}-${version}-report.html`))),
    frame,
  ];
}
