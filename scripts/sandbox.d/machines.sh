# Turns fresh namespaces into the login node and the compute nodes.
# shellcheck shell=bash

# Prints the outermost folder above $1 that ordinary users cannot enter, if there is one.
closed_ancestor() {
    local folder=$1 closed=
    while folder=$(dirname "$folder") && [ "$folder" != / ]; do
        [[ $(stat -c %A "$folder") = *[xt] ]] || closed=$folder
    done
    echo "$closed"
}

# The shell's current folder is the state folder, and still leads there once a mount covers its name.
bind_state() {
    mkdir -p "$1"
    mount --no-canonicalize --bind . "$1"
}

# mount_private_folders NODE STATE
mount_private_folders() {
    local node=$1 state=$2 folder closed
    cd "$state" || exit
    mount -t tmpfs -o mode=755 run /run
    for folder in /tmp /var/tmp /dev/shm; do
        mount -t tmpfs -o mode=1777 tmp "$folder"
    done
    bind_state "$INSIDE"
    mkdir -p /run/munge /run/lock "$INSIDE/log/$node" "$INSIDE/nodes/$node/spool"
    mount --bind "$INSIDE/log/$node" /var/log
    mount --bind "$INSIDE/nodes/$node/spool" /var/spool
    mkdir -p "$state"
    closed=$(closed_ancestor "$state")
    [ -z "$closed" ] || mount -t tmpfs -o mode=755 cover "$closed"
    bind_state "$state"
    cd /
}

# The files that tests and admins edit are bound, because an overlay may not see later changes.
mount_etc() {
    local name
    mount -t overlay -o "lowerdir=$INSIDE/etc:/etc" etc /etc
    for name in dcprof slurm munge hosts passwd group; do
        mount --bind "$INSIDE/etc/$name" "/etc/$name"
    done
}

# A new sysfs shows this network namespace's interfaces, and none of the host's cgroups.
mount_sys() {
    local controllers controller
    mount -t sysfs sysfs /sys
    mount -t tmpfs -o mode=755 cgroup /sys/fs/cgroup
    [ "$HOSTNAME" != login ] || return 0
    while read -r controllers _; do
        for controller in ${controllers//,/ }; do
            mkdir "/sys/fs/cgroup/$controller"
            mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/$controller"
        done
    done <"$INSIDE/cgroups"
}

# become_machine NAME NUMBER
become_machine() {
    HOSTNAME=$1
    hostname "$1"
    ip link set lo up
    ip link set eth0 addrgenmode none 2>/dev/null || true
    ip address add "$IPV4_PREFIX$2/24" dev eth0
    ip address add "$IPV6_PREFIX$2/64" dev eth0 nodad || echo "sandbox: $1 has no IPv6" >&2
    ip link set eth0 up
    mount_sys
    echo $$ >"$INSIDE/nodes/$1/pid"
}

# launch_node NUMBER STATE: in a subshell, which moves into the node's cgroups.
launch_node() {
    local folder
    while read -r _ folder; do
        echo 0 >"$folder/n$1/cgroup.procs"
    done <"$INSIDE/cgroups"
    exec unshare --net --uts --ipc --mount --cgroup "$INSIDE/scripts/inside" node "$@"
}

# Plugs the node into the login node's bridge, then holds its namespaces open.
boot_node() {
    local name=n$1
    ip link add eth0 type veth peer name "to-$name" netns 1
    nsenter --target 1 --net ip link set "to-$name" master eth0 up
    mount_private_folders "$name" "$2"
    become_machine "$name" "$1"
    mkdir /var/spool/slurmd
    service_start munged
    wait_until 60 test -e "$INSIDE/slurm/started"
    service_start slurmd
    exec sleep infinity
}

# What a login shell would have after `module load dcprof`, worked out once.
save_environment() {
    {
        echo "export PATH=$INSIDE/workloads:$SYSTEM_PATH CURL_CA_BUNDLE=/etc/dcprof/ca.pem"
        echo "export MODULEPATH=$PRODUCT/share/dcprof/modulefiles/tcl"
    } >"$INSIDE/environment"
    # shellcheck disable=SC2016
    env -i bash -c '. "$0" && . /usr/share/modules/init/bash && . "$0" && module load dcprof &&
        unset PWD OLDPWD SHLVL && export -p | sed "s/^declare -x/export/" && declare -f && declare -Fx' \
        "$INSIDE/environment" >"$INSIDE/environment.new"
    mv "$INSIDE/environment.new" "$INSIDE/environment"
}

all_idle() {
    [ "$(sinfo --noheader --partition=main --responding --states=idle --format=%D)" = "$1" ]
}

# The sandbox's init.
boot_login() {
    local state=$1 node_count i
    node_count=$(find "$state/nodes" -mindepth 1 -maxdepth 1 -name 'n*' | wc -l)
    mount_private_folders login "$state"
    mkdir -p "$INSIDE/etc/profile.d"
    echo "[ -z \"\$BASH\" ] || . $INSIDE/environment" >"$INSIDE/etc/profile.d/zz-sandbox.sh"
    mount_etc
    ip link add eth0 address 02:77:00:00:00:fe type bridge
    for i in $(seq "$node_count"); do
        launch_node "$i" "$state" &
    done
    # The nodes reach their cgroups through the host's /sys, which the next step covers.
    for i in $(seq "$node_count"); do
        wait_until 120 test -s "$INSIDE/nodes/n$i/pid"
    done
    become_machine login "$LOGIN_NUMBER"
    service_start munged
    service_start slurmctld
    touch "$INSIDE/slurm/started"
    service_start server
    save_environment
    wait_until 120 all_idle "$node_count" || die "the nodes did not register with slurmctld"
    touch "$INSIDE/ready"
    # Waiting also reaps the orphans that init inherits.
    while true; do
        sleep infinity &
        wait $! || true
    done
}
