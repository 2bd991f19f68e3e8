// Calls the functions of tally.h in WebAssembly. index.d.ts describes what this exports.

const [MISSING, NUMBER, INTEGER, BOOLEAN, TEXT] = [0, 1, 2, 3, 4];
const FLAGS = { margin: 1, noOffset: 2 };
const CODES = { 1: "bad-argument", 3: "bad-model", 4: "bad-input" };
/** The size of a TallyInput, and the places of its fields. */
const INPUT = { size: 32, number: 0, integer: 8, text: 16, name: 20, kind: 24 };

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
let bundled;

export class TallyError extends Error {
  name = "TallyError";

  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

async function compileBundled() {
  const file = new URL("tally.wasm", import.meta.url);
  if (file.protocol === "file:") {
    const { readFile } = await import("node:fs/promises");
    return WebAssembly.compile(await readFile(file));
  }
  const response = await fetch(file);
  if (!response.ok) throw new TallyError("internal", `cannot fetch ${file}: status ${response.status}`);
  return WebAssembly.compile(await response.arrayBuffer());
}

export class Model {
  #tally;
  #model;
  #warn;
  /** Where the name of each input is. */
  #places = new Map();

  static async load(bytes, { wasm, warn = console.warn } = {}) {
    const { buffer, byteOffset, byteLength } = bytes instanceof ArrayBuffer ? new Uint8Array(bytes) : bytes;
    if (!buffer) throw new TypeError("a model is loaded from the bytes of its file, not from its name");
    const module = wasm ? await WebAssembly.compile(wasm) : (bundled ??= await compileBundled());
    // An instance of its own lets the garbage collector free a model.
    const { exports } = await WebAssembly.instantiate(module);
    return new Model(exports, new Uint8Array(buffer, byteOffset, byteLength), warn);
  }

  constructor(tally, bytes, warn) {
    [this.#tally, this.#warn] = [tally, warn];
    this.#borrow(4 + bytes.length, (start) => {
      new Uint8Array(tally.memory.buffer).set(bytes, start + 4);
      this.#check(tally.tally_model_from_bytes(start + 4, bytes.length, start));
      this.#model = new DataView(tally.memory.buffer).getUint32(start, true);
    });
    const inputs = this.#list(tally.tally_input_name);
    inputs.forEach((start) => this.#places.set(this.#text(start), start));
    this.inputs = Object.freeze([...this.#places.keys()]);
    this.classes = Object.freeze(this.#list(tally.tally_class_name).map((start) => this.#text(start)));
  }

  predict(row, options = {}) {
    const tally = this.#tally;
    const flags = flagsOf(options);
    const width = tally.tally_prediction_width(this.#model, flags);
    const names = this.inputs.filter((name) => Object.hasOwn(row, name) && row[name] !== undefined);
    const values = names.map((name) => typed(name, row[name]));
    const textBytes = values.reduce((sum, { text }) => sum + (text?.length ?? 0), 0);

    return this.#borrow(8 * width + INPUT.size * names.length + textBytes, (predictions) => {
      const memory = new DataView(tally.memory.buffer);
      const inputs = predictions + 8 * width;
      let free = inputs + INPUT.size * names.length;
      values.forEach(({ kind, number = 0, integer = 0n, text = [] }, i) => {
        const input = inputs + INPUT.size * i;
        memory.setFloat64(input + INPUT.number, number, true);
        memory.setBigInt64(input + INPUT.integer, integer, true);
        memory.setUint32(input + INPUT.text, free, true);
        memory.setUint32(input + INPUT.name, this.#places.get(names[i]), true);
        memory.setUint32(input + INPUT.kind, kind, true);
        new Uint8Array(memory.buffer).set(text, free);
        free += text.length;
      });
      this.#check(tally.tally_predict(this.#model, inputs, names.length, flags, predictions, width));
      // The call may have grown the memory, which leaves older views of it empty.
      const found = Array.from(new Float64Array(tally.memory.buffer, predictions, width));
      const warnings = this.#text(tally.tally_message());
      if (warnings) warnings.split("\n").forEach((warning) => this.#warn(warning));
      return found;
    });
  }

  #borrow(bytes, use) {
    const start = bytes < 2 ** 31 ? this.#tally.tally_allocate(bytes) >>> 0 : 0;
    if (!start) throw new TallyError("bad-argument", `WebAssembly has no room for ${bytes} bytes`);
    try {
      return use(start);
    } catch (error) {
      throw error instanceof WebAssembly.RuntimeError ? new TallyError("internal", error.message) : error;
    } finally {
      this.#tally.tally_release(start, bytes);
    }
  }

  #check(status) {
    if (status) throw new TallyError(CODES[status] ?? "internal", this.#text(this.#tally.tally_message()));
  }

  #list(item) {
    const starts = [];
    for (let start; (start = item(this.#model, starts.length)); ) starts.push(start);
    return starts;
  }

  #text(start) {
    const rest = new Uint8Array(this.#tally.memory.buffer, start >>> 0);
    return decoder.decode(rest.subarray(0, rest.indexOf(0)));
  }
}

function flagsOf(options) {
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(FLAGS, name));
  if (unknown) throw new TypeError(`there is no option ${unknown}; there are margin and noOffset`);
  return Object.keys(options).reduce((flags, name) => flags | (options[name] ? FLAGS[name] : 0), 0);
}

/** The fields of a value's TallyInput. */
function typed(name, value) {
  if (value === null) return { kind: MISSING };
  if (typeof value === "boolean") return { kind: BOOLEAN, integer: BigInt(value) };
  if (Number.isSafeInteger(value)) return { kind: INTEGER, integer: BigInt(value) };
  if (typeof value === "number") return { kind: NUMBER, number: value };
  if (typeof value === "bigint" && BigInt.asIntN(64, value) === value) return { kind: INTEGER, integer: value };
  if (typeof value === "bigint") return typed(name, String(value));
  if (typeof value === "string" && !value.includes("\0")) return { kind: TEXT, text: encoder.encode(`${value}\0`) };
  const expected = "a number, a truth value, null, or text without U+0000, which for a time is in ISO 8601";
  throw new TallyError("bad-input", `${JSON.stringify(name)} must be ${expected}`);
}
