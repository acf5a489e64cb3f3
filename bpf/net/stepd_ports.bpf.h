/* The ports on which a step's slurmstepd listens. Its PMIx server is on one of them. */
#pragma once

#include "bpf/common/member.bpf.h"

#include <bpf/bpf_endian.h>

enum {
    MAX_STEPD_DESCRIPTORS = 4096
};

/* Set by the layer: a task that slurmstepd has just forked. */
__u64 new_task;

struct port_search {
    struct file **files;
    struct seq_file *out;
};

static long list_if_listening(__u32 fd, struct port_search *search)
{
    struct file *file = (void *)read_kernel_word((__u64)(search->files + fd));

    if (!file || !S_ISSOCK(BPF_CORE_READ(file, f_inode, i_mode)))
        return 0;

    struct socket *socket = BPF_CORE_READ(file, private_data);
    struct sock *sk = BPF_CORE_READ(socket, sk);
    if (BPF_CORE_READ(sk, sk_protocol) != IPPROTO_TCP ||
        BPF_CORE_READ(sk, __sk_common.skc_state) != BPF_TCP_LISTEN)
        return 0;

    struct inet_sock *inet = (void *)sk;
    __u16 port = bpf_ntohs(BPF_CORE_READ(inet, inet_sport));
    bpf_seq_write(search->out, &port, sizeof port);
    return 0;
}

SEC("iter/task")
int list_stepd_ports(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct member *member = task ? any_member_of(task) : NULL;

    if (!member || member->process != new_task)
        return 0;

    struct fdtable *table = BPF_CORE_READ(task, real_parent, files, fdt);
    struct port_search search = {BPF_CORE_READ(table, fd), context->meta->seq};
    __u32 count = BPF_CORE_READ(table, max_fds);
    bpf_loop(min_u64(count, MAX_STEPD_DESCRIPTORS), list_if_listening, &search, 0);
    return 0;
}
