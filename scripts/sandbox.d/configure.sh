# Writes $state/etc, which lies over the host's /etc inside the sandbox.
# shellcheck shell=bash disable=SC2154

# add_account NAME ID HOME SHELL: replaces any account of the host with that name or ID.
add_account() {
    sed -i -E "/^$1:/d; /^[^:]*:[^:]*:$2:/d" "$state/etc/passwd" "$state/etc/group"
    echo "$1:*:$2:$2::$3:$4" >>"$state/etc/passwd"
    echo "$1:x:$2:" >>"$state/etc/group"
}

configure_accounts() {
    local i
    cp /etc/passwd /etc/group "$state/etc"
    for i in 1 2; do
        add_account "user$i" "200$i" "$INSIDE/home/user$i" /bin/bash
        install -d -m 700 -o "200$i" -g "200$i" "$state/home/user$i"
    done
    add_account dcprof 2101 / /usr/sbin/nologin
    add_account dcprof-mpi 2102 / /usr/sbin/nologin
    add_account dcprof-server 2103 / /usr/sbin/nologin
    install -d -m 700 -o 2103 -g 2103 "$state/server"
    printf '%s: files\n' passwd group shadow hosts services protocols >"$state/etc/nsswitch.conf"
}

# nK is a node's IPv4 address and nK-v6 its IPv6 address.
configure_hosts() {
    local i
    {
        echo "127.0.0.1 localhost"
        echo "::1 localhost-v6 ip6-localhost"
        echo "$IPV4_PREFIX$LOGIN_NUMBER login"
        echo "$IPV6_PREFIX$LOGIN_NUMBER login-v6"
        for i in $(seq "$1"); do
            echo "$IPV4_PREFIX$i n$i"
            echo "$IPV6_PREFIX$i n$i-v6"
            mkdir "$state/nodes/n$i"
        done
    } >"$state/etc/hosts"
    mkdir "$state/nodes/login"
    : >"$state/etc/resolv.conf"
}

configure_certificates() {
    local folder=$state/etc/dcprof
    local request=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365)
    mkdir -p "$folder"
    {
        "${request[@]}" -subj "/CN=dcprof sandbox CA" -keyout "$folder/ca.key" -out "$folder/ca.pem"
        "${request[@]}" -subj /CN=login -CA "$folder/ca.pem" -CAkey "$folder/ca.key" \
            -addext basicConstraints=CA:FALSE \
            -addext "subjectAltName=DNS:login,DNS:localhost,IP:$IPV4_PREFIX$LOGIN_NUMBER" \
            -keyout "$folder/server.key" -out "$folder/server.pem"
    } 2>"$state/log/openssl.log"
    chown 2103 "$folder/server.key"
}

# The nodes claim far more CPUs than the machine has, so ranks must neither spin nor be pinned.
configure_mpi() {
    local file=openmpi/openmpi-mca-params.conf
    mkdir "$state/etc/openmpi"
    [ ! -e "/etc/$file" ] || cp "/etc/$file" "$state/etc/$file"
    printf '%s\n' 'mpi_yield_when_idle = 1' 'hwloc_base_binding_policy = none' \
        'rmaps_base_oversubscribe = 1' >>"$state/etc/$file"
}

# configure_slurm NODE_COUNT LINE...: a line replaces the one that sets the same key.
configure_slurm() {
    local folder=$state/etc/slurm node_count=$1 line tracking=linuxproc tasks=none
    shift
    [ ! -s "$state/cgroups" ] || tracking=cgroup tasks=cgroup
    mkdir -p "$folder/plugstack.conf.d" "$state/etc/munge"
    cat >"$folder/slurm.conf" <<END
ClusterName=sandbox
SlurmctldHost=login
SlurmUser=root
StateSaveLocation=$INSIDE/slurm
SlurmdSpoolDir=/var/spool/slurmd
SlurmctldPidFile=/run/slurmctld.own.pid
SlurmdPidFile=/run/slurmd.own.pid
ProctrackType=proctrack/$tracking
TaskPlugin=task/$tasks
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,sched_min_interval=0,batch_sched_delay=0,bf_interval=1
MessageTimeout=30
ReturnToService=2
KillWait=3
MailProg=/bin/true
MpiDefault=none
NodeName=n[1-$node_count] CPUs=16 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=other Nodes=ALL State=UP
END
    for line; do
        sed -i "/^${line%%=*}=/Id" "$folder/slurm.conf"
    done
    printf '%s\n' "$@" >>"$folder/slurm.conf"
    printf '%s\n' CgroupPlugin=cgroup/v1 CgroupAutomount=no ConstrainRAMSpace=yes \
        >"$folder/cgroup.conf"
    echo "include /etc/slurm/plugstack.conf.d/*.conf" >"$folder/plugstack.conf"
    cp "$state/dcprof/share/dcprof/slurm.conf.d/plugstack.conf" "$folder/plugstack.conf.d/dcprof.conf"
    (umask 077 && head -c 128 /dev/urandom >"$state/etc/munge/munge.key")
    chmod 700 "$state/etc/munge"
}

# configure_dcprof NODE_COUNT SECTION.KEY=VALUE...: the installed example, then what differs here.
configure_dcprof() {
    local file=$state/etc/dcprof/dcprof.conf node_count=$1 runtime setting
    shift
    if ! runtime=$("$checkout/container/find-runtime"); then
        echo "sandbox: no Apptainer or Singularity found; using runtime = none" >&2
        runtime=none
    fi
    cp "$state/dcprof/share/dcprof/slurm.conf.d/dcprof.conf" "$file"
    sed "s|@NODES@|n[1-$node_count]|; s|@RUNTIME@|$runtime|; s|@PORT@|$SERVER_PORT|" \
        "$state/scripts/dcprof.conf" >>"$file"
    for setting; do
        [[ $setting =~ ^([a-z]+)\.([a-z0-9_]+)=(.*)$ ]] ||
            die "--set takes SECTION.KEY=VALUE, not '$setting'"
        printf '\n[%s]\n%s = %s\n' "${BASH_REMATCH[@]:1}" >>"$file"
    done
}
