/* The kernel types that the net programs read. */
#pragma once

#include "bpf/common/kernel.bpf.h"

enum {
    AF_INET6 = 10,
    IPPROTO_TCP = 6,
    SHUT_BOTH_WAYS = 3,
    FILE_TYPE_MASK = 0170000,
    FILE_IS_SOCKET = 0140000,
};

enum sock_flags {
    SOCK_DONE = 1, /* the peer's FIN has arrived */
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct in6_addr {
    __u32 words[4];
};

struct atomic64 {
    __s64 counter;
};

struct sock_common {
    __be32 skc_daddr, skc_rcv_saddr;
    __be16 skc_dport;
    unsigned short skc_family;
    unsigned char skc_state;
    struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr; /* with CONFIG_IPV6 */
    unsigned long skc_flags;
    struct atomic64 skc_cookie;
};

struct sock {
    struct sock_common __sk_common;
    __u16 sk_protocol;
    __u8 sk_shutdown;
    __u8 sk_kern_sock : 1;
    struct socket *sk_socket; /* NULL until it is accepted, and again once it is closed */
};

struct socket {
    struct sock *sk;
};

struct inet_sock {
    __be16 inet_sport;
};

struct tcp_sock {
    __u64 bytes_acked, bytes_received;
    __u32 snd_una, snd_nxt, write_seq;
    __u32 total_retrans;
};

struct inode___net {
    unsigned short i_mode;
};

struct file___net {
    struct inode___net *f_inode;
    void *private_data;
};

struct fdtable___net {
    unsigned int max_fds;
    struct file___net **fd;
};

struct files_struct___net {
    struct fdtable___net *fdt;
};

struct task_struct___net {
    struct task_struct___net *real_parent;
    struct files_struct___net *files;
};

#pragma clang attribute pop
