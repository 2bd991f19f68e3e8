// Needs tally.wasm, from build.js.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import test from "node:test";

import { Model, TallyError } from "./index.js";

// The models that releases have saved, with the predictions that Rust gives.
const saved = new URL("../../tallyboost/tests/saved/", import.meta.url);
const read = (name) => readFileSync(new URL(name, saved));
const lines = (name) => read(name).toString().trim().split("\n");
const load = (name, warn = () => {}) => Model.load(read(`${name}.tally`), { warn });

function rows(name) {
  const [names, ...cells] = lines(name).map((line) => line.split(","));
  const words = { "": null, true: true, false: false, inf: Infinity, "-inf": -Infinity };
  const value = (cell) => (Object.hasOwn(words, cell) ? words[cell] : isNaN(cell) ? cell : Number(cell));
  return cells.map((row) => Object.fromEntries(names.map((name, i) => [name, value(row[i])])));
}

test("every saved model gives Rust's bits", async () => {
  const names = readdirSync(saved).filter((it) => it.endsWith(".tally")).map((it) => it.slice(0, -6));
  assert.ok(names.length > 25);
  for (const name of names) {
    const model = await load(name);
    const found = rows(name === "text" ? "sentences.csv" : "rows.csv").map((row) => model.predict(row));
    // Intervals and probabilities of survival come after the predictions.
    const expected = lines(`${name}.txt`).map((line) => [JSON.parse(line)].flat().slice(0, found[0].length));
    assert.deepEqual(found, expected, name);
  }
});

test("a model names its inputs and classes, and takes options", async () => {
  const [classifier, counts, [, row]] = [await load("softmax"), await load("poisson"), rows("rows.csv")];
  assert.deepEqual(classifier.classes, ["c0", "c1", "c2", "c3"]);
  assert.deepEqual(counts.inputs, ["a", "b", "town", "kind", "open", "day", "size"]);
  const rate = counts.predict({ ...row, size: undefined }, { noOffset: true });
  assert.deepEqual(rate, counts.predict({ ...row, size: 1n }));
  assert.ok(Math.abs(Math.exp(counts.predict(row, { margin: true })[0]) - counts.predict(row)[0]) < 1e-12);
  assert.throws(() => counts.predict(row, { margins: true }), TypeError);
});

test("bad rows and models are refused, and odd rows warned of", async () => {
  const warnings = [];
  const [model, [row]] = [await load("squared", (it) => warnings.push(it)), rows("rows.csv")];
  const before = model.predict(row);
  for (const change of [{ a: undefined }, { a: "tall" }, { day: new Date() }, { town: "t0\0t1" }]) {
    const message = new RegExp(`"${Object.keys(change)}"`);
    assert.throws(() => model.predict({ ...row, ...change }), { code: "bad-input", message });
  }
  assert.deepEqual([model.predict(row), warnings], [before, []]);
  // Long enough for the memory to grow.
  assert.deepEqual(model.predict({ ...row, town: "x".repeat(3e6) }), model.predict({ ...row, town: "y" }));
  assert.match(warnings[1], /town/);

  await assert.rejects(Model.load(read("squared.tally").subarray(0, 99)), { code: "bad-model" });
  await assert.rejects(Model.load(new ArrayBuffer(0)), TallyError);
  await assert.rejects(Model.load("squared.tally"), TypeError);
});
