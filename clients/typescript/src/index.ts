/** A typed client for a Wordsight server, for browsers and Node. */

import type { components } from "./schema.js";
import { type Options, Transport } from "./transport.js";

export { type Options, WordsightError } from "./transport.js";

/** Every request and result of the OpenAPI document, by name. */
export type Schemas = components["schemas"];
export type Match = Schemas["Match"];
export type Prediction = Schemas["Prediction"];
export type Labelling = Schemas["Labelling"];

/** A file or its bytes, or `{ id }` for one of the gallery's pictures. */
export type Picture = Blob | ArrayBuffer | Uint8Array | Schemas["Picture"];

type Abortable = { signal?: AbortSignal };
type Rest<Name extends keyof Schemas, Given extends string> = Omit<Schemas[Name], Given> &
  Abortable;
type PredictOptions = Rest<"PredictRequest", "texts" | "terms">;

/** A query takes one item or a list. A failed item has `error` and spares the others. */
export class Client {
  readonly #transport: Transport;

  constructor(url: string, options: Options = {}) {
    this.#transport = new Transport(url, options);
  }

  /** The pictures that fit each text, or one weighted sum of terms. */
  predict(asked: string | string[] | { terms: Schemas["Term"][] }, options: PredictOptions = {}) {
    const fields =
      typeof asked === "string" || Array.isArray(asked) ? { texts: many(asked) } : asked;
    return this.#post<"PredictionResponse">("predict", fields, options);
  }

  /** The gallery's pictures that look most like each picture. */
  async similar(pictures: Picture | Picture[], options: Rest<"SimilarRequest", "pictures"> = {}) {
    return this.#post<"SimilarResponse">("similar", await encodeAll(pictures), options);
  }

  /** Each picture's most probable labels, and the words nearest to its meaning. */
  async label(pictures: Picture | Picture[], options: Rest<"LabelRequest", "pictures"> = {}) {
    return this.#post<"LabellingResponse">("label", await encodeAll(pictures), options);
  }

  /** How alike the things that two words name would look. */
  compare(pairs: [string, string][], options: Abortable = {}) {
    const fields = { pairs: pairs.map(([word, word2]) => ({ word, word2 })) };
    return this.#post<"ScoreResponse">("score", fields, options);
  }

  /** How well each word fits its picture: the score that it would get as a match. */
  async fit(pairs: [string, Picture][], options: Abortable = {}) {
    const encoded = pairs.map(async ([word, picture]) => ({
      word,
      picture: await encode(picture),
    }));
    return this.#post<"ScoreResponse">("score", { pairs: await Promise.all(encoded) }, options);
  }

  /** Each text's language vector. */
  embedText(texts: string | string[], options: Abortable = {}) {
    return this.#post<"EmbeddingResponse">("embed/text", { texts: many(texts) }, options);
  }

  /** Each picture's raw features. */
  async embedImage(pictures: Picture | Picture[], options: Abortable = {}) {
    return this.#post<"EmbeddingResponse">("embed/image", await encodeAll(pictures), options);
  }

  /** Each language vector's predicted visual vector. */
  map(vectors: number[][], options: Abortable = {}) {
    return this.#post<"EmbeddingResponse">("map", { vectors }, options);
  }

  /** The pictures nearest to each "predicted" vector, or to each picture's "features". */
  search(vectors: number[][], options: Rest<"SearchRequest", "vectors"> = {}) {
    return this.#post<"MatchesResponse">("search", { vectors }, options);
  }

  /** A gallery picture as a JPEG. */
  thumbnail(id: string, { signal }: Abortable = {}): Promise<Blob> {
    return this.#transport.call(`images/${encodeURIComponent(id)}`, undefined, signal);
  }

  /** An address for `<img src>`. From a server that needs a key, it is signed and expires. */
  pictureUrl(match: Match): string {
    return this.#transport.url + (match.url ?? `/v1/images/${match.id}`);
  }

  /** The version being served, and the server's limits. */
  info({ signal }: Abortable = {}): Promise<Schemas["ServerInfo"]> {
    return this.#transport.json("info", undefined, signal);
  }

  #post<Name extends keyof Schemas>(
    route: string,
    fields: object,
    { signal, ...options }: Abortable,
  ) {
    return this.#transport.json<Schemas[Name]>(route, { ...options, ...fields }, signal);
  }
}

const many = <T>(items: T | T[]): T[] => (Array.isArray(items) ? items : [items]);

const encodeAll = async (pictures: Picture | Picture[]) => ({
  pictures: await Promise.all(many(pictures).map(encode)),
});

async function encode(picture: Picture): Promise<Schemas["Picture"]> {
  if (picture instanceof Blob) {
    return { ...(await encode(await picture.arrayBuffer())), path: (picture as File).name };
  }
  if (!(picture instanceof ArrayBuffer || picture instanceof Uint8Array)) return picture;
  const bytes = new Uint8Array(picture);
  // A call takes only so many arguments. A multiple of three needs no padding between pieces.
  const step = 3 * 4096;
  let data = "";
  for (let start = 0; start < bytes.length; start += step) {
    data += btoa(Reflect.apply(String.fromCharCode, null, bytes.subarray(start, start + step)));
  }
  return { data };
}
