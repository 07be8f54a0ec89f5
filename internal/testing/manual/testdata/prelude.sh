# Read on the first line of a page's script, whose other lines have the numbers that they have on the page.
set -eo pipefail
trap 'echo "$PAGE:$LINENO: the command failed with status $?" >&2' ERR

background=() # process IDs, by line

# Unlike the builtin, this fails if one of the commands did.
wait() {
  for line in "${!background[@]}"; do
    builtin wait "${background[line]}" || {
      echo "$PAGE:$line: the command failed with status $?" >&2
      exit 1
    }
  done
  background=()
}

# Runs a server until it has printed its address.
briefly() {
  exec 9< <(exec "$@" 2>&1)
  local first
  read -r first <&9
  echo "$first"
  [[ $first == *http://127.0.0.1:* ]] && kill $!
}
