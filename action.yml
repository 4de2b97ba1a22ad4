name: hookproof
description: Finds the Claude Code hooks in a repository that cannot do their job

branding:
  icon: shield
  color: green

inputs:
  path:
    description: The folder in which to look for projects and plugins
    default: .
  strict:
    description: Fail on warnings too
    default: "false"
  sarif-file:
    description: Where to write SARIF as well, for github/codeql-action/upload-sarif
    default: ""
  test:
    description: Also run the cases in the folder's .claude/hookproof.toml
    default: "false"

runs:
  using: composite
  steps:
    - id: source
      name: Identify the source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        echo "hash=$(find Cargo.lock crates -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/hookproof
        key: hookproof-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - name: Build hookproof
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH/crates/hookproof" --root "$RUNNER_TEMP/hookproof"
    - name: Check
      shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        STRICT: ${{ inputs.strict }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        echo "$RUNNER_TEMP/hookproof/bin" >>"$GITHUB_PATH"
        check=("$RUNNER_TEMP/hookproof/bin/hookproof" check --recursive)
        if [ "$STRICT" = true ]; then check+=(--strict); fi
        # Findings must not keep the SARIF from being uploaded; the run after it sets the status.
        if [ -n "$SARIF_FILE" ]; then "${check[@]}" --format sarif -- "$FOLDER" >"$SARIF_FILE" || [ $? = 1 ]; fi
        "${check[@]}" --format github -- "$FOLDER"
    - name: Test
      if: ${{ inputs.test == 'true' && !cancelled() }}
      shell: bash
      env:
        FOLDER: ${{ inputs.path }}
      run: |
        if [ "$RUNNER_OS" = Linux ] && ! command -v bwrap >/dev/null; then
          sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap
        fi
        hookproof -C "$FOLDER" test
