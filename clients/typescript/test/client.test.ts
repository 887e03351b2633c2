// tests/clients/test_typescript.py starts the two servers and sets these variables.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { type RequestListener, createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { type TestContext, test } from "node:test";
import { Client, WordsightError } from "wordsight-client";

function variable(name: string): string {
  return process.env[name] ?? assert.fail(`Set ${name}, or run these tests through pytest.`);
}

const url = variable("OPEN_URL");
const client = new Client(url);
const banana = await readFile(`${variable("PICTURES")}/fruit/1.png`);

async function mock(t: TestContext, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test("a word gets the answer that a plain GET gets", async () => {
  const plain = await (await fetch(`${url}/v1/predict?text=banana&k=3&explain=true`)).json();
  assert.deepEqual(await client.predict("banana", { k: 3, explain: true }), plain);
});

test("a failed item spares the others", async () => {
  const [empty, sound] = (await client.predict(["", "tractor"], { labels: ["vehicle"] })).results;
  assert.equal(empty.error?.code, "invalid_input");
  assert.deepEqual(new Set(sound.matches?.map((match) => match.label)), new Set(["vehicle"]));
});

test("terms are summed", async () => {
  const terms = [{ text: "horse" }, { text: "brown", weight: -1 }];
  assert.equal((await client.predict({ terms })).results[0].text, "horse - brown");
});

test("a picture goes in as a file, as bytes or by its id", async () => {
  const bytes = new Uint8Array(banana);
  const { results } = await client.similar([new File([bytes], "a.png"), banana, bytes.buffer]);
  assert.deepEqual(
    results.map((result) => result.path),
    ["a.png", null, null],
  );
  for (const { matches } of results) assert.equal(matches?.[0].path, "fruit/1.png");
  const { id } = results[0].matches![0];
  assert.equal((await client.label({ id }, { k: 2 })).results[0].labels?.length, 2);
  assert.equal((await client.thumbnail(id)).type, "image/jpeg");
});

test("the services in turn give what predict gives", async () => {
  const language = (await client.embedText("truck")).results[0].vector!;
  const visual = (await client.map([language])).results[0].vector!;
  const [found] = (await client.search([visual])).results[0].matches!;
  assert.equal(found.id, (await client.predict("truck")).results[0].matches?.[0].id);
  const [fit] = (await client.fit([["truck", { id: found.id }]])).results;
  assert.ok(Math.abs(fit.score! - found.score) < 0.002);
  assert.ok((await client.compare([["truck", "truck"]])).results[0].score! > 0.999);
  const features = (await client.embedImage(banana)).results[0].vector!;
  assert.equal(features.length, (await client.info()).image_encoder.width);
});

test("the types refuse what the server refuses", async () => {
  // @ts-expect-error: there is no such option
  await assert.rejects(client.predict("dog", { kk: 1 }), { code: "invalid_input", status: 400 });
  await assert.rejects(client.thumbnail("0".repeat(24)), { code: "not_found" });
});

test("a key opens a guarded server, whose picture addresses then need none", async () => {
  const stranger = new Client(variable("GUARDED_URL"));
  await assert.rejects(stranger.info(), { code: "unauthenticated" });
  const member = new Client(variable("GUARDED_URL"), { apiKey: variable("GUARDED_KEY") });
  const [match] = (await member.predict("dog")).results[0].matches!;
  assert.equal((await fetch(member.pictureUrl(match))).status, 200);
});

test("a retry waits for Retry-After", async (t) => {
  const times: number[] = [];
  const busy = await mock(t, (_, response) => {
    if (times.push(performance.now()) > 1) response.end('{"version": "1", "results": []}');
    else response.writeHead(429, { "Retry-After": "1" }).end();
  });
  assert.equal((await new Client(busy).predict("dog")).version, "1");
  assert.ok(times[1] - times[0] >= 990);
});

test("a server that is down says so, after the retries", async (t) => {
  let attempts = 0;
  const down = await mock(t, (request) => (attempts++, request.socket.destroy()));
  const error = await new Client(down, { retries: 1 }).predict("dog").catch((thrown) => thrown);
  assert.ok(error instanceof WordsightError);
  assert.equal(error.code, "unreachable");
  assert.match(error.message, /No Wordsight server answers at http:\/\/127/);
  assert.equal(attempts, 2);
});

test("a silent server times out, and a call can be aborted", async (t) => {
  const silent = await mock(t, () => {});
  await assert.rejects(new Client(silent, { timeoutMs: 50 }).info(), { code: "deadline_exceeded" });
  const controller = new AbortController();
  const asked = new Client(silent).predict("dog", { signal: controller.signal });
  controller.abort();
  await assert.rejects(asked, { name: "AbortError" });
});

test("another kind of server is named as such", async (t) => {
  const other = await mock(t, (_, response) => response.end("<html>"));
  await assert.rejects(new Client(other).info(), /not as Wordsight does/);
});
