#!/bin/sh
# PreToolUse: keeps Claude from deleting whole folders.
call=$(cat)

case $call in
  *"rm -rf"*)
    echo "recursive delete is not allowed" >&2
    exit 1
    ;;
esac
