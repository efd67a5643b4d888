name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # Debian, on which `.ci/run` installs the browsers that it needs.
    container: rust:1.95-trixie
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
