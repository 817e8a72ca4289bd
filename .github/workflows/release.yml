# Builds all five platforms. For a tag such as v0.1.0, it also drafts a release with the files.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.platform }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest runner, so that the package needs no newer a glibc than Debian 12 has.
          - platform: linux
            runner: ubuntu-22.04
            file: target/release/bundle/deb/*.deb
          - platform: windows
            runner: windows-2025
            file: target/release/bundle/nsis/*.exe
            cli: headroom.exe
          - platform: macos
            runner: macos-15
            file: target/release/bundle/dmg/*.dmg
            cli: headroom
          - platform: android
            runner: ubuntu-24.04
            flags: android
            file: gen/android/app/build/outputs/apk/*/release/*.apk
          - platform: ios
            runner: macos-15
            flags: ios --no-sign
            file: gen/apple/build/arm64/*.ipa
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/toolchains

      - if: matrix.platform == 'android'
        name: Choose the JDK, the NDK and the signing key
        env:
          KEYSTORE: ${{ secrets.ANDROID_KEYSTORE_BASE64 }}
        run: |
          echo "JAVA_HOME=$JAVA_HOME_21_X64" >>"$GITHUB_ENV"
          echo "NDK_HOME=$ANDROID_NDK_LATEST_HOME" >>"$GITHUB_ENV"
          if [ -n "$KEYSTORE" ]; then
            base64 --decode <<<"$KEYSTORE" >"$RUNNER_TEMP/release.jks"
            echo "ANDROID_KEYSTORE=$RUNNER_TEMP/release.jks" >>"$GITHUB_ENV"
          fi

      - run: npm run bundle -- ${{ matrix.flags }}
        env:
          ANDROID_KEYSTORE_PASSWORD: ${{ matrix.platform == 'android' && secrets.ANDROID_KEYSTORE_PASSWORD || '' }}

      - name: Gather the files
        env:
          PLATFORM: ${{ matrix.platform }}
          CLI: ${{ matrix.cli }}
        run: |
          mkdir files
          for file in ${{ matrix.file }}; do cp "$file" "files/headroom-$PLATFORM.${file##*.}"; done
          if [ -n "$CLI" ]; then tar -czf "files/headroom-cli-$PLATFORM.tar.gz" -C target/release "$CLI"; fi
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.platform }}
          path: files

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          merge-multiple: true
      - run: |
          sha256sum headroom-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes headroom-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
