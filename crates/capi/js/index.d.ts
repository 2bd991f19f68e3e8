/** A column's value. A time is text in ISO 8601. `null` and `NaN` are missing. */
export type Value = number | bigint | string | boolean | null;

export interface PredictOptions {
  /** Gives margins, which are not transformed. */
  margin?: boolean;
  /** Does without the offset and exposure, so that expected counts become rates. */
  noOffset?: boolean;
}

export interface LoadOptions {
  /** The content of `tally.wasm`, if that file is not beside this package's code. */
  wasm?: BufferSource;
  /** Gets each warning, such as of an unknown category. By default `console.warn` does. */
  warn?: (warning: string) => void;
}

/** Why a model or a row was refused. */
export class TallyError extends Error {
  readonly code: "bad-argument" | "bad-model" | "bad-input" | "internal";
}

/** A trained model. Its memory goes when it does. */
export class Model {
  private constructor();
  /** Reads the content of a `.tally` or `.json` model file. */
  static load(bytes: ArrayBuffer | ArrayBufferView, options?: LoadOptions): Promise<Model>;
  /** The columns that a row needs: the features, then any offset and exposure. */
  readonly inputs: readonly string[];
  /** A classifier's labels, in the order of its probabilities. With two, only the second's is given. */
  readonly classes: readonly string[];
  /** Scores a row. Keys that are not among the `inputs` are ignored. */
  predict(row: Readonly<Record<string, Value>>, options?: PredictOptions): number[];
}
