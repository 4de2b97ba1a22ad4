#!/bin/sh
# Exits 0 if the commit would hold both code and tests, 1 if not, and 2 if git cannot tell.

# The hook runs before the call, so whatever the call itself stages is not staged yet.
if grep -Eq 'git( -C [^ ]+)? add |commit( [^ ]+)* (-[a-z]*a[a-z]*|--all)[ "]'; then
  files=$(git ls-files --modified --others --exclude-standard) || exit 2
fi
staged=$(git diff --cached --name-only --relative) || exit 2
files=$(printf '%s\n%s\n' "${files-}" "$staged")

printf '%s\n' "$files" | grep -q '^src/' && printf '%s\n' "$files" | grep -q '^tests/'
