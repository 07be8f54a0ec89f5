#!/usr/bin/env bash
# Fails if the module in the working folder breaks a public package that it had at the commit BASE.
set -euo pipefail
base=${1:?usage: apidiff.sh BASE}
# A shallow clone lacks it.
git cat-file -e "$base^{commit}" 2>/dev/null || git fetch --quiet origin "$base"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git archive --output "$work/base.tar" "$base"
mkdir "$work/base"
tar -xf "$work/base.tar" -C "$work/base"

apidiff=$(go -C "$(dirname "$0")/pinned" tool -n apidiff)
GOFLAGS="$(go env GOFLAGS) -buildvcs=false"
export GOFLAGS

public_packages() {
  go -C "$1" list -f '{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}' ./... | grep -Ev '/internal(/|$)'
}
before=$(public_packages "$work/base")
now=$(public_packages .)

status=0
for package in $before; do
  if ! grep -qxF "$package" <<<"$now"; then
    echo "$package: the package is gone"
    status=1
    continue
  fi
  (cd "$work/base" && "$apidiff" -w "$work/api" "$package")
  # apidiff exits with 0 on a break, so its output decides.
  breaks=$("$apidiff" -incompatible "$work/api" "$package")
  if [ -n "$breaks" ]; then
    printf '%s:\n%s\n' "$package" "$breaks"
    status=1
  fi
done
if [ $status = 0 ]; then
  echo "No break against $base in $(wc -w <<<"$before") packages."
fi
exit $status
