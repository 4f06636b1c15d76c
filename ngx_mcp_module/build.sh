#!/bin/bash
# Builds BUILD_DIR/ngx_http_mcp_module.so against an nginx source tree, which it leaves untouched.
set -euo pipefail

if [ $# -ne 2 ]; then
    echo "usage: $0 NGINX_SRC BUILD_DIR" >&2
    exit 2
fi
if [ ! -f "$1/src/core/nginx.h" ]; then
    echo "$1 holds no nginx source: install nginx-dev, or set NGINX_SRC" >&2
    exit 1
fi

root=$(realpath "$(dirname "$0")/..")
source_dir=$(realpath "$1")
build_dir=$(realpath -m "$2")
work_dir=$build_dir/nginx

# Debian records how its nginx was configured. Any other must have been built --with-compat.
NGX_CONF_FLAGS=(--with-compat)
if [ -f "$source_dir/conf_flags" ]; then
    # shellcheck source=/dev/null
    . "$source_dir/conf_flags"
fi

# configure adds -W (that is, -Wextra) -Wall -Werror, unless it finds CFLAGS in the environment.
options=(
    "${NGX_CONF_FLAGS[@]}"
    "--with-cc-opt=${CFLAGS:--O2 -flto=auto -D_FORTIFY_SOURCE=2} -fstack-protector-strong -fPIC"
    "--with-ld-opt=${LDFLAGS:-} -Wl,-z,relro,-z,now,-Bsymbolic-functions"
    --add-dynamic-module=addon
)
unset CFLAGS MAKEFLAGS

configure() {
    rm -rf "$work_dir"
    mkdir -p "$work_dir"
    cd "$work_dir"
    # configure writes into the current directory, and cannot take a path with a space in it.
    ln -s "$source_dir/auto" "$source_dir/src" .
    mkdir addon
    ln -s "$root/config" "$root/engine" "$root/ngx_mcp_module" addon
    # A release has the script at its top, and a git checkout in auto/.
    script=$(find "$source_dir/" -maxdepth 2 -name configure -print -quit)
    echo "CONFIGURE $source_dir"
    sh "$script" "${options[@]}" >configure.log 2>&1 || {
        tail -n 20 configure.log >&2
        exit 1
    }
}

inputs=$(
    echo "$source_dir" "${options[@]}" "$root"/ngx_mcp_module/*.[ch]
    cksum "$root/config" "$source_dir/src/core/nginx.h"
)
if [ ! -f "$work_dir/inputs" ] || [ "$inputs" != "$(cat "$work_dir/inputs")" ]; then
    configure
    echo "$inputs" >"$work_dir/inputs"
fi

echo "CC ngx_mcp_module"
make -s -j"$(nproc)" -C "$work_dir" -f objs/Makefile modules
install -m 644 "$work_dir/objs/ngx_http_mcp_module.so" "$build_dir"
