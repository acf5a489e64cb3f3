/* A process's counts of I/O that concerns no file: copies to and from other processes, and
 * asynchronous requests. */
#pragma once

#include "bpf/io/thread.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, struct non_file_key);
    __type(value, __u64);
} non_file_io SEC(".maps");

__noinline int count_non_file_io(struct io_thread *thread, __u32 kind, __u32 peer, __u64 amount)
{
    if (!thread)
        return 0;

    struct non_file_key key = {thread->process, thread->step, kind, peer};
    __u64 zero = 0;
    __u64 *total = bpf_map_lookup_elem(&non_file_io, &key);
    if (!total && has_room(key.step, SHARED_NON_FILE_IO)) {
        if (!bpf_map_update_elem(&non_file_io, &key, &zero, BPF_NOEXIST))
            charge_entries(key.step, SHARED_NON_FILE_IO, 1);
        total = bpf_map_lookup_elem(&non_file_io, &key);
    }
    if (total)
        __sync_fetch_and_add(total, amount);
    else
        step_lose_event(thread->step);
    return 0;
}
