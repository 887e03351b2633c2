// A query, and its two written forms: the page's own address and a curl line.
// It is {text, plus, minus}, {similar: a gallery picture's id} or {upload}, each with k.

// The best match takes four cells, so these fill rows of two, three, four or six.
export const FIRST_PAGE = 21;
export const NEXT_PAGE = 24;

export function fromAddress(search) {
  const given = new URLSearchParams(search);
  const all = (name) =>
    given
      .getAll(name)
      .map((text) => text.trim())
      .filter(Boolean);
  const [text = "", ...others] = all("text");
  const k = Number.parseInt(given.get("k"), 10);
  return {
    text,
    plus: [...others, ...all("plus")],
    minus: all("minus"),
    similar: given.get("similar") ?? "",
    k: k > 0 ? k : FIRST_PAGE,
  };
}

function parameters({ text, plus = [], minus = [], similar }) {
  return new URLSearchParams(
    [
      ["text", text],
      ...plus.map((term) => ["plus", term]),
      ...minus.map((term) => ["minus", term]),
      ["similar", similar],
    ].filter(([, value]) => value),
  );
}

export function toAddress(query) {
  const given = parameters(query);
  if (query.k && query.k !== FIRST_PAGE) given.set("k", query.k);
  return String(given) ? `?${given}` : "./";
}

export function termsOf({ text, plus, minus }) {
  return [
    ...[text, ...plus].filter(Boolean).map((term) => ({ text: term, weight: 1 })),
    ...minus.map((term) => ({ text: term, weight: -1 })),
  ];
}

export function titleOf(query) {
  const signed = termsOf(query).map(({ text, weight }) => `${weight < 0 ? "−" : "+"} ${text}`);
  return signed.join(" ").replace(/^\+ /, "");
}

// Inside single quotes a shell gives no character a meaning.
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curlLine(query, needsKey) {
  const curl = needsKey ? 'curl -H "Authorization: Bearer $WORDSIGHT_API_KEY"' : "curl";
  const route = (path) => quoted(new URL(`v1/${path}`, location.href).href);
  if (query.upload) {
    return `${curl} ${route("label")} --data-binary ${quoted(`@./${query.upload.name}`)}`;
  }
  if (query.similar) {
    const body = JSON.stringify({ pictures: [{ id: query.similar }], k: query.k });
    return `${curl} ${route("similar")} -d ${quoted(body)}`;
  }
  return `${curl} ${route(`predict?${parameters(query)}&k=${query.k}&explain=true`)}`;
}
