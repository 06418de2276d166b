#!/usr/bin/env bash
# Checks the reports of made-up fleets of 3 and 1,000 hosts with the programs that will read them,
# and leaves screenshots in FOLDER. It needs Debian's chromium, libxml2-utils, cmark-gfm and jq.
# SCHEMA is junit-10.xsd from Jenkins's xunit-plugin.
set -euo pipefail
[[ $# == 2 ]] || { echo "usage: $0 SCHEMA FOLDER" >&2 && exit 2; }
schema=$(realpath "$1")
folder=$(realpath -m "$2")
cd "$(dirname "$0")/../.."
./dev bazel build //:hipvet //tests/report:sample_fleet

fail() { echo "FAILED: $*" >&2 && exit 1; }

browse() {
  chromium --headless --no-sandbox --disable-gpu --hide-scrollbars --log-level=3 \
    --disable-background-networking --disable-component-update \
    --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$folder/profile" "$@" 2>/dev/null
}

# Evaluates XPATH on the page as it stands once its filter has been given WORDS.
on_page() {
  browse --dump-dom "file://$out/report.html#$1" | xmllint --html --xpath "$2" - 2>/dev/null
}

for hosts in 3 1000; do
  out=$folder/$hosts
  mkdir -p "$out"
  bazel-bin/tests/report/sample_fleet "$hosts" standard "$out"
  code=0
  bazel-bin/install/bin/hipvet report "$out/after.json" --baseline "$out/before.json" \
    --json "$out/report.json" --junit "$out/report.xml" --html "$out/report.html" \
    --markdown "$out/report.md" >"$out/report.txt" || code=$?
  [[ $code == 1 ]] || fail "exit code $code"

  xmllint --noout --schema "$schema" "$out/report.xml"
  jq -e --argjson hosts "$hosts" '.verdict == "nonconformant" and (.hosts | length) == $hosts
    and .failures[0].cases == ["memcpy/peer"] and .diff.changes[0].kind == "regressed"' \
    "$out/report.json" >/dev/null || fail "the JSON"
  cmark-gfm --unsafe --extension autolink "$out/report.md" >"$out/markdown.html"
  ! grep -E '<(script|img|a )' "$out/markdown.html" || fail "a host's text became Markdown"

  [[ $(on_page '' 'concat(count(//script), count(//img), count(//nav/input))') == 101 ]] ||
    fail "the page's script did not run, or a host's text became markup"
  shown='concat(count(//tbody/tr[not(@hidden)]), count(//details[not(@hidden)]))'
  [[ $(on_page rack01-gpu02 "$shown") == 11 ]] || fail "the filter by a failing host"
  [[ $(on_page rack01-gpu01 "$shown") == 10 ]] || fail "the filter by a conformant host"
  [[ $(on_page memcpy/peer "$shown") == 11 ]] || fail "the filter by a case"

  browse --window-size=1280,4000 --screenshot="$out/light.png" "file://$out/report.html"
  browse --window-size=1280,1200 --screenshot="$out/dark.png" --blink-settings=preferredColorScheme=0 \
    "file://$out/report.html#bandwidth"
  browse --window-size=500,1600 --screenshot="$out/narrow.png" "file://$out/report.html"
done
echo "All held. Now look at $folder/*/*.png"
