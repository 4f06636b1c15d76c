#!/bin/bash
# `make test-install`: builds the packages from a fresh clone, removes it, and tries them.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
if ((EUID != 0)); then
    echo "make test-install needs root, for its private namespaces." >&2
    exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

git -c safe.directory='*' clone --quiet "$root" "$work/clone"
unset MAKEFLAGS MAKELEVEL
make -s -C "$work/clone" deb >/dev/null
make -s -C "$work/clone" install DESTDIR="$work/built/tree" >/dev/null
cp "$work"/clone/build/deb/*.deb "$work/built"
rm -rf "$work/clone"

lintian --allow-root --fail-on error,warning "$work"/built/*.deb
for way in packages source; do
    unshare --mount --net --ipc --pid --fork --kill-child --mount-proc \
        "$root/t/install/operator.sh" "$way" "$work/built"
done
