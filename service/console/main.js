// Shows the view that the address names.

import { may, Refusal, resume, signedIn, signOut } from "./api.js";
import { button, h, prose, show } from "./dom.js";
import { modelView } from "./views/model.js";
import { modelsView } from "./views/models.js";
import { signInView } from "./views/sign-in.js";
import { trainView } from "./views/train.js";

const main = document.querySelector("main");
let visits = 0;

async function viewAt([section, name, tab], query) {
  if (!signedIn()) return signInView(render);
  if (section === "train" && may("train")) return trainView();
  if (section === "models" && name) return modelView(name, tab, query.get("version"));
  return modelsView();
}

function failure(error) {
  if (!(error instanceof Refusal)) throw error;
  return [
    h("h1", {}, "This page cannot be shown"),
    h("div", { class: "alert", role: "alert" }, h("p", {}, prose(error.message))),
    h("a", { href: "#/" }, "Back to the models"),
  ];
}

function navigation(section) {
  const link = (href, text, current) => h("a", { href, "aria-current": current && "page" }, text);
  const { name, role } = signedIn();
  return [
    link("#/", "Models", section !== "train"),
    may("train") && link("#/train", "Train", section === "train"),
    h("span", { class: "holder" }, name && name !== role ? `${name} · ${role}` : `${role} key`),
    button("Sign out", signOut, { class: "quiet" }),
  ];
}

async function render() {
  const visit = ++visits;
  const [path, query] = location.hash.slice(2).split("?");
  const parts = path.split("/");
  main.inert = true; // the page being left must take no more input
  const view = await viewAt(parts, new URLSearchParams(query)).catch(failure);
  if (visit !== visits) return;
  show(document.querySelector(".masthead nav"), signedIn() && navigation(parts[0]));
  show(main, view).inert = false;
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · riskserve`;
  heading.tabIndex = -1;
  (main.querySelector("[data-focus]") ?? heading).focus();
  scrollTo(0, 0);
}

// A file dropped beside its target would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
addEventListener("hashchange", render);
await resume();
render();
