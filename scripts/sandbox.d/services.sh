# The daemons of a node. Each has its pid in /run/NAME.pid and its output in /var/log/NAME.log.
# shellcheck shell=bash

exec_munged() {
    exec munged --foreground --force --key-file=/etc/munge/munge.key --seed-file=/run/munge/seed \
        --pid-file=/run/munge/pid --num-threads=4
}

exec_slurmctld() {
    exec slurmctld -D
}

exec_slurmd() {
    local tasks
    for tasks in /sys/fs/cgroup/*/cgroup.procs; do
        [ ! -e "$tasks" ] || echo 0 >"$tasks"
    done
    exec slurmd -D
}

exec_server() {
    exec setpriv --reuid dcprof-server --regid dcprof-server --init-groups \
        "$PRODUCT/sbin/dcprof-server" --config /etc/dcprof/dcprof.conf
}

# Whether the service's own process has a listening socket yet.
is_listening() {
    [[ $(ss --no-header --listening --tcp --unix --processes) = *"pid=$1,"* ]]
}

has_ended() {
    ! start_time "$1" >/dev/null
}

is_settled() {
    is_listening "$1" || has_ended "$1"
}

# Sets `pid`.
is_running() {
    [ -e "/run/$1.pid" ] && read -r pid <"/run/$1.pid" && ! has_ended "$pid"
}

service_start() {
    local pid
    ! is_running "$1" || return 0
    setsid "$INSIDE/scripts/inside" daemon "$1" >>"/var/log/$1.log" 2>&1 </dev/null &
    pid=$!
    echo "$pid" >"/run/$1.pid"
    if ! wait_until 60 is_settled "$pid" || has_ended "$pid"; then
        die "$1 did not start on $HOSTNAME: $(tail -n 3 "/var/log/$1.log")"
    fi
}

service_stop() {
    local pid
    is_running "$1" || return 0
    kill -TERM "$pid"
    kill -CONT "$pid" 2>/dev/null || true
    wait_until 60 has_ended "$pid" || die "$1 did not stop on $HOSTNAME"
}

service_restart() {
    service_stop "$1"
    service_start "$1"
}
