name: Toolchains
description: Node.js and Rust. The npm commands install the rest.

runs:
  using: composite
  steps:
    - uses: actions/setup-node@v5
      with:
        node-version: 22
        package-manager-cache: false
    # A later Clippy has lints that this code was not held to.
    - run: rustup toolchain install 1.95.0 --profile minimal --no-self-update && rustup default 1.95.0
      shell: bash
