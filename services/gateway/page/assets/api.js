// The server's REST routes. Addresses are relative, so the page works under a proxy's prefix.

const TIMEOUT_SECONDS = 120;
const KEY = "wordsight-key";

export class Failure extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export const needsKey = "needsKey" in document.body.dataset;
export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const keepKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

async function call(route, body, signal) {
  const headers = { "Content-Type": "application/json" };
  if (needsKey) {
    // A header holds bytes, one to a character.
    const bytes = new TextEncoder().encode(sessionStorage.getItem(KEY));
    headers.Authorization = `Bearer ${String.fromCharCode(...bytes)}`;
  }
  let response;
  try {
    response = await fetch(`v1/${route}`, {
      method: body ? "POST" : "GET",
      headers,
      body: body && JSON.stringify(body),
      signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_SECONDS * 1000)]),
    });
  } catch {
    throw new Failure({ code: "unreachable", message: "The server does not answer." });
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const message = `The server's answer cannot be read (status ${response.status}).`;
  throw new Failure(answer?.error?.code ? answer.error : { code: "unavailable", message });
}

export const info = (signal) => call("info", undefined, signal);

export const batch = async (route, body, signal) => (await call(route, body, signal)).results;

export async function single(route, body, signal) {
  const [result] = await batch(route, body, signal);
  if (result.error) throw new Failure(result.error);
  return result;
}

// A file is sent and encoded once. Its labels and its look-alikes both come from its features.
export async function featuresOf(file, limit, signal) {
  if (file.size > limit) {
    const message = `The picture is over the limit of ${limit.toLocaleString("en")} bytes.`;
    throw new Failure({ code: "limit_exceeded", message });
  }
  const data = await new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () =>
      reject(new Failure({ code: "unreadable_picture", message: "The file cannot be opened." }));
    reader.readAsDataURL(file);
  });
  return (await single("embed/image", { pictures: [{ data }] }, signal)).vector;
}

// An <img> cannot send the key, so a server that needs one signs each match's address.
export const pictureAddress = (match) => `.${match.url ?? `/v1/images/${match.id}`}`;
