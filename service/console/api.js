// Calls to the service, and the key they carry. Paths are relative, so a proxy may add a prefix.

const STORED_KEY = "riskserve-key";
const ROLES = ["predict", "train", "admin"];
let secret = null;
let holder = null;

/** A refusal, with the `detail` and `errors` of the service's problem details. */
export class Refusal extends Error {
  constructor({ detail, errors = [], status }) {
    super(detail);
    Object.assign(this, { errors, status });
  }

  static about(field, message) {
    return new Refusal({ detail: message, errors: [{ field, message }] });
  }
}

export const signedIn = () => holder;
export const may = (role) => ROLES.indexOf(holder.role) >= ROLES.indexOf(role);

export async function signIn(key) {
  if (!/^[ -~]+$/.test(key)) throw Refusal.about("key", "Paste the key exactly as it was given.");
  secret = key;
  holder = await json("keys/current");
  sessionStorage.setItem(STORED_KEY, key);
}

/** After a reload. If the key no longer works, the sign-in page is all the answer needed. */
export async function resume() {
  const key = sessionStorage.getItem(STORED_KEY);
  if (key) await signIn(key).catch(() => {});
}

/** The reload clears every patient's values from memory. */
export function signOut() {
  sessionStorage.removeItem(STORED_KEY);
  location.reload();
}

/** `body` is a FormData, or an object to send as JSON. */
export async function call(path, { body, method = body ? "POST" : "GET", signal } = {}) {
  const headers = { Authorization: `Bearer ${secret}` };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const reply = await fetch(path, { method, headers, body, signal, cache: "no-store" }).catch(() => {
    const hint = body instanceof FormData ? " If the file has changed, choose it again." : "";
    throw new Refusal({ detail: `The service could not be reached.${hint}` });
  });
  if (reply.ok) return reply;
  if (reply.status === 401 && holder) signOut();
  const fromProxy = { detail: `The request failed with status ${reply.status}.` };
  throw new Refusal({ ...(await reply.json().catch(() => fromProxy)), status: reply.status });
}

export const json = async (path, options) => (await call(path, options)).json();

export function upload(file, options) {
  const body = new FormData();
  body.append("options", JSON.stringify(options));
  body.append("file", file, "table"); // a file's own name may be a patient's
  return body;
}

/** The path of a model in the API and, after `#/`, of its page in the console. */
export function modelPath(name, part, version) {
  const query = version ? `?version=${encodeURIComponent(version)}` : "";
  return `models/${encodeURIComponent(name)}${part ? `/${part}` : ""}${query}`;
}

export const modelLink = (...where) => `#/${modelPath(...where)}`;
