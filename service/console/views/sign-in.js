import { Refusal, signIn } from "../api.js";
import { h, muted, prose, show } from "../dom.js";
import { Form } from "../form.js";

export function signInView(onSignedIn) {
  const key = h("input", { type: "password", autocomplete: "current-password", "data-focus": true });
  const form = new Form(async () => {
    await signIn(key.value.trim()).catch((error) => {
      throw error.status === 401 ? Refusal.about("key", error.message) : error;
    });
    onSignedIn();
  }, { class: "card narrow" });
  return show(form.element,
    h("h1", {}, "Sign in"),
    muted("Train, check and use your clinic’s risk models."),
    form.field("key", "Key", key, prose("The first key is in `admin.key`, in the data folder.")),
    form.alert,
    h("button", { class: "primary" }, "Sign in"));
}
