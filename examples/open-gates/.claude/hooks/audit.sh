#!/bin/sh
# PreToolUse: keeps a record of every shell call.
cat >> "$CLAUDE_PROJECT_DIR/.claude/audit.log"
