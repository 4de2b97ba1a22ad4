name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # glibc rather than musl, whose allocator is slow under several threads. It is also what the benchmarks measure.
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, platform: linux-x64 }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, platform: linux-arm64 }
          - { os: macos-15-intel, target: x86_64-apple-darwin, platform: darwin-x64 }
          - { os: macos-15, target: aarch64-apple-darwin, platform: darwin-arm64 }
          - { os: windows-2025, target: x86_64-pc-windows-msvc, platform: win32-x64 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --out wheels
      - name: Make the archive
        run: |
          mkdir dist && cp wheels/*.whl dist
          mkdir -p "hookproof-$PLATFORM/completions"
          binary=target/$TARGET/release/hookproof
          [ "$RUNNER_OS" != Windows ] || binary=$binary.exe
          cp "$binary" LICENSE README.md "hookproof-$PLATFORM"
          "$binary" manual "hookproof-$PLATFORM/man"
          for shell in bash fish powershell zsh; do
            "$binary" completions "$shell" >"hookproof-$PLATFORM/completions/hookproof.$shell"
          done
          tar czf "dist/hookproof-$PLATFORM.tar.gz" "hookproof-$PLATFORM"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist

  release:
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Pack for npm
        run: |
          binaries=()
          for archive in dist/*.tar.gz; do
            folder=$(basename "$archive" .tar.gz)
            tar xzf "$archive"
            binaries+=("${folder#hookproof-}=$(find "$folder" -maxdepth 1 -type f -name 'hookproof*')")
          done
          packaging/npm/pack.py dist "${binaries[@]}"
          mkdir wheels && cp dist/*.whl wheels
          (cd dist && sha256sum -- * >../SHA256SUMS)
      - name: Publish on GitHub
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file CHANGELOG.md dist/* SHA256SUMS
      # The registries are opt-in, by repository variable, until trusted publishing has been set up for each.
      - if: vars.PUBLISH_TO_PYPI == 'true'
        uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
      - if: vars.PUBLISH_TO_NPM == 'true'
        uses: actions/setup-node@v5
        with:
          node-version: 24
      - if: vars.PUBLISH_TO_NPM == 'true'
        name: Publish on npm, the platform packages first
        run: for package in dist/hookproof-[a-z]*.tgz dist/hookproof-[0-9]*.tgz; do npm publish "./$package"; done
