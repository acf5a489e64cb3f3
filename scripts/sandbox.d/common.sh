# What the sandbox's scripts share, inside it and out.
# shellcheck shell=bash disable=SC2034

# The state folder's second name inside: short, and below root's folders only, as dcprof requires
# of whatever root runs.
INSIDE=/run/sandbox
PRODUCT=$INSIDE/dcprof
SYSTEM_PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
SERVER_PORT=6831

# Node K has these prefixes followed by K.
IPV4_PREFIX=10.77.0.
IPV6_PREFIX=fd77::
LOGIN_NUMBER=254

die() {
    echo "sandbox: $1" >&2
    exit 1
}

# wait_until SECONDS COMMAND...
wait_until() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || return 1
        sleep 0.05
    done
}

# Prints when a process began, or fails if it has ended.
start_time() {
    local line fields
    { read -r line <"/proc/$1/stat"; } 2>/dev/null || return 1
    read -ra fields <<<"${line##*) }"
    [ "${fields[0]}" != Z ] && echo "${fields[19]}"
}
