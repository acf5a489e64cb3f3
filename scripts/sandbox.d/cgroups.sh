# Each node gets a cgroup of its own in each v1 hierarchy that Slurm uses, and sees it as the root.
# On a host without them Slurm tracks processes through /proc, and enforces no memory limit.
# shellcheck shell=bash disable=SC2154

# $state/cgroups lists "CONTROLLERS FOLDER" for each hierarchy.
create_cgroups() {
    local controller controllers path folder
    : >"$state/cgroups"
    for controller in freezer memory cpuacct; do
        [ -w "/sys/fs/cgroup/$controller/tasks" ] || return 0
    done
    while IFS=: read -r _ controllers path; do
        [[ ,$controllers, =~ ,(freezer|memory|cpuacct), ]] || continue
        folder=/sys/fs/cgroup/${BASH_REMATCH[1]}
        # A container may show its own cgroup as the root while /proc gives the full path.
        [ ! -d "$folder$path" ] || folder=$folder${path%/}
        folder=$(mktemp -d "$folder/dcprof-sandbox.XXXXXX")
        echo "$controllers $folder" >>"$state/cgroups"
        chmod 755 "$folder"
        seq -f "$folder/n%g" "$1" | xargs -d '\n' mkdir
    done </proc/self/cgroup
}

cgroup_folders() {
    [ ! -e "$state/cgroups" ] || cut -d ' ' -f 2- "$state/cgroups"
}

# A frozen task does not die until it thaws.
thaw_cgroups() {
    local folder file
    cgroup_folders | while read -r folder; do
        find "$folder" -name freezer.state 2>/dev/null | while read -r file; do
            echo THAWED 2>/dev/null >"$file" || true
        done || true
    done
}

remove_tree() {
    [ ! -d "$1" ] || find "$1" -depth -type d -delete 2>/dev/null
}

remove_cgroups() {
    local folder
    [ -e "$state/cgroups" ] || return 0
    while read -r folder; do
        wait_until 10 remove_tree "$folder" || die "cannot remove the cgroup $folder"
    done < <(cgroup_folders)
    rm "$state/cgroups"
}
