#!/bin/bash
# `make deb`: packs DIR/source/files, which `make install` has filled, into packages in DIR.
set -euo pipefail
umask 022
unset MAKEFLAGS MAKELEVEL

dist=$(realpath "$(dirname "$0")")
dir=$(realpath "$1")
cd "$dir/source"
cp -r "$dist/debian" .
version=$(files/usr/bin/ngx-mcp --version)

cat >debian/changelog <<TEXT
ngx-mcp (${version#* }) unstable; urgency=medium

  * Build version ${version#* }.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R -d "@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}")
TEXT

dpkg-buildpackage --build=binary --no-sign --no-pre-clean >"$dir/log" 2>&1 || {
    tail -n 20 "$dir/log" >&2
    exit 1
}
printf '%s\n' "$dir"/*.deb
