// Answers as elements. Every string goes in as a text node or an attribute, never as markup.

import { pictureAddress } from "./api.js";
import { FIRST_PAGE, toAddress } from "./query.js";

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else made.setAttribute(name, value);
  }
  made.append(...children.flat().filter(Boolean));
  return made;
}

const span = (kind, text) => element("span", { class: kind, dir: "auto" }, text);
const note = (text) => element("p", { class: "note" }, text);
const link = (query, attributes, ...children) =>
  element("a", { href: toAddress(query), "data-query": "", ...attributes }, ...children);

const nameOf = (match) => match.label ?? match.path;

function tile(match, query, caption, title) {
  const picture = element("img", { src: pictureAddress(match), alt: "", loading: "lazy" });
  const line = element("span", { class: "caption" }, caption);
  return element("li", {}, link(query, { class: "tile", title }, picture, line));
}

function grid(matches, onMore) {
  if (!matches.length) {
    return notice("No pictures", "The gallery has no picture to show for this.");
  }
  const tiles = matches.map((match) =>
    tile(
      match,
      { similar: match.id },
      [span("name", nameOf(match)), " ", span("score", match.score.toFixed(2))],
      `Pictures like ${match.path}`,
    ),
  );
  return [
    element("ol", { class: "grid ranked", "aria-label": "Pictures, best first" }, tiles),
    onMore && element("button", { class: "more", onclick: onMore }, "More pictures"),
  ];
}

function words(heading, scored) {
  if (!scored?.length) return null;
  const chips = scored.map(({ word, score }) => {
    const parts = [span("name", word), " ", span("score", score.toFixed(2))];
    return element("li", {}, link({ text: word }, { class: "chip" }, parts));
  });
  const list = element("ul", { class: "chips", "aria-label": heading }, chips);
  return element("div", { class: "words" }, element("h2", {}, heading), list);
}

function bar(share) {
  const filled = element("span", {});
  filled.style.width = `${100 * share}%`;
  return element("span", { class: "bar" }, filled);
}

function labels(labelling) {
  if (labelling.error) return note(labelling.error.message);
  const rows = labelling.labels.map(({ label, score }) =>
    element(
      "li",
      {},
      span("name", label),
      bar(score),
      span("score", score < 0.005 ? "<1%" : `${Math.round(100 * score)}%`),
    ),
  );
  const source = labelling.source === "head" ? "the image encoder" : "the trained labeller";
  return [
    element("h2", {}, `Labels, from ${source}`),
    element("ol", { class: "labels", "aria-label": "Labels" }, rows),
  ];
}

export function examples(predictions) {
  const tiles = predictions
    .filter(({ matches }) => matches?.length)
    .map(({ text, matches }) => tile(matches[0], { text }, span("name", text), nameOf(matches[0])));
  return [element("ul", { class: "grid examples", "aria-label": "Examples" }, tiles)];
}

export function prediction(title, { seen, explanation, matches, withheld }, isSum, onMore) {
  if (withheld) return [notice("No picture is guessed", withheld)].flat();
  const [kind, verdict, reason] = isSum
    ? ["guess", "A sum of terms", "The meanings are added first, then pictured."]
    : seen
      ? ["seen", "Seen before", "This word was learnt together with pictures."]
      : ["guess", "Never seen", "No picture was ever learnt for this. These are a guess."];
  const summary = element(
    "div",
    { class: "summary" },
    element("h1", { dir: "auto" }, title),
    element("p", { class: "verdict" }, span(`badge ${kind}`, verdict), " ", reason),
    words("Leans on", explanation?.nearest_words),
  );
  return [summary, grid(matches, onMore)].flat();
}

export function similar(id, matches, onMore) {
  const own = matches.find((match) => match.id === id);
  const heading = element("h1", { dir: "auto" }, `Like ${own ? nameOf(own) : "that picture"}`);
  const summary = element("div", { class: "summary" }, heading, own?.label && note(own.path));
  return [summary, grid(matches, onMore)].flat();
}

export function upload({ name, address }, labelling, matches, onMore) {
  // The server reads formats, such as HEIC and TIFF, that most browsers cannot show.
  const onerror = (event) => event.target.remove();
  const facts = element(
    "div",
    {},
    element("h1", { dir: "auto" }, name),
    labels(labelling),
    words("Nearest words", labelling.words),
  );
  const shown = element("img", { src: address, alt: name, onerror });
  return [
    element("div", { class: "subject" }, shown, facts),
    element("h2", {}, "Similar pictures"),
    grid(matches, onMore),
  ].flat();
}

export function notice(heading, message, onRetry) {
  return element(
    "div",
    { class: "notice", role: "alert" },
    element("h2", {}, heading),
    element("p", {}, message),
    onRetry && element("button", { class: "primary", onclick: onRetry }, "Try again"),
  );
}

export function placeholders() {
  const tiles = Array.from({ length: FIRST_PAGE }, () => element("li", { class: "placeholder" }));
  return element("ol", { class: "grid ranked", "aria-hidden": "true" }, tiles);
}

export function term(sign, text, onRemove) {
  const attributes = { type: "button", class: `chip ${sign}`, "aria-label": `Remove ${text}` };
  const parts = [span("sign", sign === "plus" ? "+" : "−"), span("name", text), span("score", "×")];
  return element("li", {}, element("button", { ...attributes, onclick: onRemove }, parts));
}
