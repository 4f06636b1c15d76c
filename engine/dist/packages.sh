#!/bin/bash
# Installs those of the named Debian packages that are missing.
# PACKAGE:PROGRAM is satisfied by that program on PATH, wherever it came from.
set -euo pipefail

is_present() {
    if [[ $1 == *:* ]]; then
        command -v "${1#*:}" >/dev/null
    else
        [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
    fi
}

missing=()
for wanted; do
    is_present "$wanted" || missing+=("${wanted%%:*}")
done
((${#missing[@]} > 0)) || exit 0

if ((EUID != 0)); then
    echo "Installing with sudo: ${missing[*]}"
    exec sudo "$0" "${missing[@]}"
fi

# Debian starts nginx on port 80 as it installs it, and at every boot. Nobody asked for that here.
nginx_is_new=false
if [[ " ${missing[*]} " == *" nginx "* ]] && ! is_present nginx-common; then
    nginx_is_new=true
fi
policy=/usr/sbin/policy-rc.d
if $nginx_is_new && [[ ! -e $policy ]]; then
    trap 'rm -f "$policy"' EXIT
    # shellcheck disable=SC2016
    printf '%s\n' '#!/bin/sh' 'case "$*" in *nginx*) exit 101 ;; esac' >"$policy"
    chmod 755 "$policy"
fi

apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -q -y -o DPkg::Lock::Timeout=300 --no-install-recommends \
    install "${missing[@]}"

if $nginx_is_new; then
    update-rc.d nginx disable
    echo "The system's nginx is installed but off. To use it: systemctl enable --now nginx"
fi
