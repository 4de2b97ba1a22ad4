#!/bin/sh
# Keeps Claude working while the tests fail. `hookproof wrap --max-blocks` lets go if they never pass.
cd "$CLAUDE_PROJECT_DIR" || exit 1
if ! report=$(sh run-tests.sh 2>&1); then
  printf 'The tests fail. Mend them before you stop:\n%s\n' "$report" >&2
  exit 2
fi
