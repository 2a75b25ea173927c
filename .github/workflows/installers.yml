name: Installers

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest Ubuntu on offer, since the package needs at least its C library.
          - { target: linux, runner: ubuntu-22.04, program: subspace-gui/subspace-gui }
          - { target: windows, runner: windows-latest, program: subspace-gui/subspace-gui.exe }
          - { target: macos, runner: macos-latest, program: Subspace.app/Contents/MacOS/subspace-gui }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: packaging/build-${{ matrix.target }}
      - run: packaging/try-program "build/${{ matrix.target }}/frozen/${{ matrix.program }}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" dist/*
        env:
          GH_TOKEN: ${{ github.token }}
