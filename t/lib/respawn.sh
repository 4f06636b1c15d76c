#!/bin/bash
# Stands in for a service manager under systemd-socket-activate: it holds the socket, and runs the
# command on it again after each clean exit. SIGHUP restarts the command, and SIGTERM ends both.
stopping=false
trap 'kill "$child"' HUP
trap 'stopping=true; kill "$child"' TERM

until $stopping; do
    (
        export LISTEN_PID=$BASHPID
        exec "$@"
    ) &
    child=$!
    # A signal interrupts the wait, which then names no process.
    ended=''
    while [[ -z ${ended:-} ]]; do
        wait -n -p ended "$child"
        status=$?
    done
    ((status == 0)) || exit "$status"
done
