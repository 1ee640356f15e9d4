// Following a training job to its end.

import { json, Refusal } from "../api.js";
import { announce, button, h, show } from "../dom.js";

const STAGES = {
  reading: "Reading the table",
  fitting: "Fitting the model",
  assessing: "Measuring the fit",
  validating: "Validating on resamples",
};
const POLL_MILLISECONDS = 250;

/** Submit `body` and show its progress in `place`. Returns the version, or throws a Refusal. */
export async function runJob(place, body) {
  const stage = h("b", {}, "Uploading");
  const progress = h("progress", { "aria-label": "Training progress" });
  let cancelling = false;
  const cancel = button("Cancel", () => { cancelling = true; say("Cancelling"); });

  function say(text) {
    if (stage.textContent !== text) announce((stage.textContent = text));
  }

  show(place, h("div", { class: "job" }, stage, progress, cancel));
  cancel.focus();
  try {
    // An upload is not cut off: the service might have accepted it already, and train unseen.
    let job = await json("train", { body });
    while (["queued", "running"].includes(job.status)) {
      if (!cancelling) say(STAGES[job.stage] ?? "Waiting for a worker");
      progress.value = job.progress;
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      if (cancelling) await json(`jobs/${job.id}`, { method: "DELETE" }).catch(unless(409));
      job = await json(`jobs/${job.id}`).catch(unless(503, undefined)) ?? job;
    }
    if (job.version) return job.version;
    throw new Refusal(job.error ?? { detail: "Training was cancelled. No version was added." });
  } finally {
    show(place);
  }
}

/** A job outlives a lost connection or a restart, and may end just before it is cancelled. */
const unless = (...statuses) => (error) => {
  if (!statuses.includes(error.status)) throw error;
};
