- id: hookproof
  name: hookproof
  description: Finds the Claude Code hooks in a repository that cannot do their job
  # Installed through the wheel: pre-commit's Rust support cannot install from a workspace.
  language: python
  entry: hookproof check --recursive --format concise .
  # Deleting or renaming any file can kill a hook, and pre-commit does not pass deleted files.
  always_run: true
  pass_filenames: false
