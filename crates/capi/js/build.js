// Compiles the scorer into tally.wasm. An argument names another Cargo profile than "wasm".
import { execFileSync } from "node:child_process";
import { copyFileSync } from "node:fs";

const command = "rustc --locked --lib --crate-type cdylib --target wasm32-unknown-unknown";
const messages = execFileSync(
  "cargo",
  [...command.split(" "), "--message-format=json-render-diagnostics", "--profile", process.argv[2] ?? "wasm"],
  { cwd: new URL("..", import.meta.url), encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: 2 ** 28 },
);
const files = messages.trim().split("\n").flatMap((line) => JSON.parse(line).filenames ?? []);
copyFileSync(files.find((file) => file.endsWith("tally.wasm")), new URL("tally.wasm", import.meta.url));
