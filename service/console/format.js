// Figures as a reader sees them. One that is missing is a dash.

const orDash = (format) => (value, ...more) => (value == null ? "–" : format(value, ...more));
const english = (options) => {
  const format = new Intl.NumberFormat("en", { signDisplay: "negative", ...options });
  return orDash((value) => format.format(value).replace("-", "−"));
};

export const count = english({});
export const fixed = english({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const fine = english({ minimumFractionDigits: 3, maximumFractionDigits: 3 });
export const figure = english({ maximumSignificantDigits: 7, useGrouping: false });
export const percent = english({ style: "percent" });

/** A risk is never rounded to impossible or certain. */
export function risk(probability) {
  if (probability < 0.001) return "<0.1%";
  return probability > 0.999 ? ">99.9%" : `${(100 * probability).toFixed(1)}%`;
}

export const span = orDash((limits, format) => limits.map((end) => format(end)).join(" to "));
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const moment = (time) =>
  new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
export const TYPES = { number: "Number", boolean: "Yes or no", category: "Category" };

/** Patients, not rows. Null where the count is withheld. */
export const withEvent = (data) => (data.patients < data.rows_used && data.patients ? data.patients_with_event : data.events);
