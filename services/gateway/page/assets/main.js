// What the page does. Each action changes the address, and `show` draws what the address asks.

import * as api from "./api.js";
import { NEXT_PAGE, curlLine, fromAddress, termsOf, titleOf, toAddress } from "./query.js";
import * as views from "./views.js";

const EXAMPLES = ["freedom", "luck", "justice", "mystery", "winter", "travel"];
const PASSING = ["unreachable", "unavailable", "overloaded", "deadline_exceeded", "internal"];

const byId = (id) => document.getElementById(id);
const answer = byId("answer");

// No address can hold a dropped file, so a history entry holds its key in this map.
const uploads = new Map();
let info = null;
let asking = new AbortController();

const current = () => ({ ...fromAddress(location.search), upload: uploads.get(history.state) });

function go(address, uploadKey = null) {
  const repeated = uploadKey === history.state && new URL(address, location).href === location.href;
  history[repeated ? "replaceState" : "pushState"](uploadKey, "", address);
  scrollTo(0, 0);
  return show();
}

async function show() {
  asking.abort();
  const { signal } = (asking = new AbortController());
  if (api.needsKey && !api.hasKey()) return askForKey("");
  const query = current();
  const hadFocus = answer.contains(document.activeElement);
  drawControls(query);
  answer.setAttribute("aria-busy", "true");
  byId("status").textContent = "Loading";
  if (!answer.hasChildNodes()) answer.append(views.placeholders());
  let parts;
  try {
    info ??= await api.info(signal);
    drawGallery();
    parts = await answerTo({ ...query, k: Math.min(query.k, info.limits.max_k) }, signal);
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof api.Failure)) throw error;
    if (error.code === "unauthenticated") return askForKey("The server refused that key.");
    const retry = PASSING.includes(error.code) && show;
    parts = [views.notice("That did not work", error.message, retry)];
  }
  if (signal.aborted) return;
  answer.replaceChildren(...parts.filter(Boolean));
  answer.setAttribute("aria-busy", "false");
  byId("status").textContent = `${answer.querySelectorAll(".tile").length} pictures`;
  if (hadFocus) answer.focus({ preventScroll: true });
}

async function answerTo(query, signal) {
  const { k, upload, similar } = query;
  const more = (matches) =>
    matches.length === k && k < Math.min(info.pictures, info.limits.max_k) && showMore;
  if (upload) {
    upload.features ??= await api.featuresOf(upload.file, info.limits.max_picture_bytes, signal);
    const pictures = [{ features: upload.features }];
    const [[labelling], { matches }] = await Promise.all([
      api.batch("label", { pictures }, signal),
      api.single("similar", { pictures, k }, signal),
    ]);
    return views.upload(upload, labelling, matches, more(matches));
  }
  if (similar) {
    const { matches } = await api.single("similar", { pictures: [{ id: similar }], k }, signal);
    return views.similar(similar, matches, more(matches));
  }
  const terms = termsOf(query);
  if (!terms.length) {
    return views.examples(await api.batch("predict", { texts: EXAMPLES, k: 1 }, signal));
  }
  const isSum = query.plus.length + query.minus.length > 0;
  const asked = isSum ? { terms } : { texts: [query.text] };
  const result = await api.single("predict", { ...asked, k, explain: true }, signal);
  return views.prediction(titleOf(query), result, isSum, more(result.matches));
}

async function showMore() {
  const query = current();
  history.replaceState(history.state, "", toAddress({ ...query, k: query.k + NEXT_PAGE }));
  await show();
  answer.querySelectorAll(".tile")[query.k]?.focus({ preventScroll: true });
}

function drawControls(query) {
  const ofPicture = Boolean(query.upload || query.similar);
  const title = ofPicture ? "Similar pictures" : titleOf(query);
  document.title = title ? `${title} · Wordsight` : "Wordsight";
  byId("unlock").hidden = true;
  byId("workspace").hidden = false;
  byId("welcome").hidden = Boolean(title);
  byId("sum").hidden = !title || ofPicture;
  byId("command").hidden = !title;
  byId("text").value = query.text;
  byId("curl").textContent = curlLine(query, api.needsKey);
  byId("copy").textContent = "Copy";
  const chips = ["plus", "minus"].flatMap((sign) =>
    query[sign].map((text, place) =>
      views.term(sign, text, () => {
        go(toAddress({ ...query, [sign]: query[sign].filter((_, other) => other !== place) }));
        byId("term").focus();
      }),
    ),
  );
  byId("terms").replaceChildren(...chips);
}

function drawGallery() {
  const count = info.pictures.toLocaleString("en");
  byId("gallery").textContent = `${count} ${info.pictures === 1 ? "picture" : "pictures"}`;
  byId("credit").textContent = info.credit ?? "";
}

function askForKey(refusal) {
  api.forgetKey();
  byId("workspace").hidden = true;
  byId("unlock").hidden = false;
  byId("refusal").textContent = refusal;
  byId("key").focus();
}

function take(file) {
  if (!file) return;
  const key = `${Date.now()} ${uploads.size}`;
  uploads.set(key, { file, name: file.name, address: URL.createObjectURL(file) });
  go("./", key);
}

function onSubmit(id, act) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    act(event.submitter);
  });
}

onSubmit("unlock", () => {
  api.keepKey(byId("key").value.trim());
  byId("key").value = "";
  start();
});

onSubmit("search", () => {
  const { plus, minus } = current();
  go(toAddress({ text: byId("text").value.trim(), plus, minus }));
});

onSubmit("sum", ({ value: sign }) => {
  const { plus, minus } = current();
  const query = { text: byId("text").value.trim(), plus, minus };
  query[sign].push(byId("term").value.trim());
  byId("term").value = "";
  go(toAddress(query));
  byId("term").focus();
});

byId("copy").addEventListener("click", async () => {
  // Browsers offer the clipboard only on HTTPS and localhost. A selection works anywhere.
  getSelection().selectAllChildren(byId("curl"));
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(byId("curl").textContent);
  byId("copy").textContent = "Copied";
});

byId("choose").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", ({ target }) => {
  take(target.files[0]);
  target.value = "";
});

addEventListener("click", (event) => {
  const link = event.target.closest("a[data-query]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.href);
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  byId("text").select();
});

addEventListener("paste", (event) => {
  // A spreadsheet copies its cells as both text and a picture, and a text box wants the text.
  const { files, types } = event.clipboardData;
  const isText = types.includes("text/plain") && types.includes("text/html");
  if (!files.length || (isText && event.target.matches("input"))) return;
  event.preventDefault();
  take(files[0]);
});

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  take(event.dataTransfer.files[0]);
});

addEventListener("popstate", show);

function start() {
  show();
  if (!location.search) byId("text").focus();
}

start();
