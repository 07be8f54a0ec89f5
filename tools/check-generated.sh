#!/usr/bin/env bash
# Fails if `make generate tidy` changes a file. It compares with the state before, and not
# with the last commit, so that it works on uncommitted changes too.
set -euo pipefail

checksums() {
  git ls-files -z --cached --others --exclude-standard | sort -z | xargs -0 sha256sum
}
before=$(checksums)
make generate tidy
if ! diff <(echo "$before") <(checksums); then
  echo "the files above were out of date: commit them as they are now" >&2
  exit 1
fi
