#!/usr/bin/env node
// @ts-check
// Starts the native binary from whichever platform package npm chose. Nothing is downloaded at install time.
"use strict";

const { spawnSync } = require("node:child_process");

/** @returns {string | undefined} */
function nativeBinary() {
  const ending = process.platform === "win32" ? ".exe" : "";
  try {
    return require.resolve(`hookproof-${process.platform}-${process.arch}/bin/hookproof${ending}`);
  } catch {
    return undefined;
  }
}

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  // As a hook, only 2 keeps the call from going through.
  process.exit(["gate", "wrap"].includes(process.argv[2]) ? 2 : 3);
}

const binary =
  nativeBinary() ??
  fail(
    `the package hookproof-${process.platform}-${process.arch} is not installed. ` +
      "Reinstall without --omit=optional, or build hookproof with cargo if there is none for this platform.",
  );
const ran = spawnSync(binary, process.argv.slice(2), { stdio: "inherit" });
process.exit(ran.status ?? fail(`${binary} did not finish: ${ran.error?.message ?? ran.signal}`));
