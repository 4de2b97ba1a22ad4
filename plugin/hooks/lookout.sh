#!/bin/sh
# A plugin cannot bring the binary with it, and a lookout that is itself dead must say so.
if command -v hookproof >/dev/null 2>&1; then
  exec hookproof lookout
fi
case $(cat) in
*'"hook_event_name":"SessionStart"'*)
  echo '{"systemMessage": "The hookproof plugin is not watching your gates: there is no hookproof on the PATH."}'
  ;;
esac
