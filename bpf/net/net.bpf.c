/* Follows a step's TCP sockets, and reports each when it closes and at every scan while it is open.
 * Nothing runs for a message: bytes and retransmits are the kernel's own counts.
 *
 * A socket gets a tag when a member connects or listens, and an accepted socket inherits the tag of
 * its listener. No tracepoint says which process accepted it. So it is not reported until a process
 * claims it, by closing it or by having it open at a scan. */
#include "bpf/net/net.h"
#include "bpf/common/member.bpf.h"
#include "bpf/net/stepd_ports.bpf.h"

#include <bpf/bpf_endian.h>

struct {
    __uint(type, BPF_MAP_TYPE_SK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC | BPF_F_CLONE);
    __type(key, int);
    __type(value, struct tag);
} tags SEC(".maps");

/* An iterator may not look into a socket's storage, so a connection's tag moves here, under the
 * socket's cookie. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_LISTED_SOCKETS);
    __type(key, __u64);
    __type(value, struct tag);
} listed_tags SEC(".maps");

const volatile __u32 net_layer_bit;

struct net_slot slots[STEP_SLOTS];
__u32 scan_number;

static __always_inline struct net_slot *slot_of(const struct connection *connection)
{
    return &slots[connection->header.step % STEP_SLOTS];
}

static __always_inline void read_addresses(struct sock *sk, struct connection *connection)
{
    struct inet_sock *inet = (void *)sk;
    __u32 *remote = (__u32 *)connection->remote;

    connection->local_port = bpf_ntohs(BPF_CORE_READ(inet, inet_sport));
    connection->remote_port = bpf_ntohs(BPF_CORE_READ(sk, __sk_common.skc_dport));
    if (has_ipv6() && BPF_CORE_READ(sk, __sk_common.skc_family) == AF_INET6) {
        bpf_core_read(connection->local, sizeof connection->local,
                      &sk->__sk_common.skc_v6_rcv_saddr);
        bpf_core_read(connection->remote, sizeof connection->remote, &sk->__sk_common.skc_v6_daddr);
        /* ::ffff:0:0/96 is IPv4. */
        connection->ipv6 = remote[0] || remote[1] || remote[2] != bpf_htonl(0xffff);
    }
    if (!connection->ipv6) {
        bpf_core_read(connection->local, sizeof(__be32), &sk->__sk_common.skc_rcv_saddr);
        bpf_core_read(connection->remote, sizeof(__be32), &sk->__sk_common.skc_daddr);
    }
}

/* The payload before a sequence number. This is not taken from bytes_sent, which also counts what
 * a firewall or a full queue refused. */
static __always_inline __u64 payload_before(struct tcp_sock *tcp, const __u32 *sequence_field,
                                            bool is_client)
{
    __u64 bytes = BPF_CORE_READ(tcp, bytes_acked);
    __u32 acknowledged = BPF_CORE_READ(tcp, snd_una);
    __u32 sequence;

    bpf_probe_read_kernel(&sequence, sizeof sequence, sequence_field);
    bytes += sequence - acknowledged;
    return is_client && bytes ? bytes - 1 : bytes; /* a client's SYN counts as a byte */
}

static __always_inline void read_payload(struct sock *sk, const struct tag *tag,
                                         struct connection *connection)
{
    struct tcp_sock *tcp = (void *)sk;
    __u64 sent =
        payload_before(tcp, __builtin_preserve_access_index(&tcp->snd_nxt), connection->is_client);
    __u64 received = BPF_CORE_READ(tcp, bytes_received);
    __u64 flags = BPF_CORE_READ(sk, __sk_common.skc_flags);
    bool got_fin = flags >> bpf_core_enum_value(enum sock_flags, SOCK_DONE) & 1;

    /* A FIN counts as a byte too. So the one received is taken off, and the bytes sent are not read
     * again once this end has queued its own. */
    if (!tag->finished)
        connection->figures[TCP_TX_BYTES] = sent;
    connection->figures[TCP_RX_BYTES] = got_fin && received ? received - 1 : received;
}

static __always_inline bool was_established(const struct connection *connection)
{
    return connection->figures[TCP_HANDSHAKES] | connection->figures[TCP_ACCEPTS];
}

/* Brings `connection` up to date with a socket that is, or just was, in `state`. It needs no
 * earlier call, because the kernel skips a program that interrupts itself. */
static __always_inline void observe(struct sock *sk, int state, const struct tag *tag,
                                    struct connection *connection)
{
    struct tcp_sock *tcp = (void *)sk;

    if (state != BPF_TCP_SYN_SENT && state != BPF_TCP_SYN_RECV && state != BPF_TCP_CLOSE &&
        state != BPF_TCP_LISTEN) {
        connection->figures[TCP_HANDSHAKES] = connection->is_client;
        connection->figures[TCP_ACCEPTS] = !connection->is_client;
    }
    connection->figures[TCP_RETRANSMITS] = BPF_CORE_READ(tcp, total_retrans);
    if (was_established(connection))
        read_payload(sk, tag, connection);
}

static __always_inline void end_connection(struct connection *connection)
{
    if (!connection->end_ns)
        connection->end_ns = bpf_ktime_get_ns();
    connection->figures[TCP_CLOSES] = was_established(connection);
    connection->figures[TCP_FAILURES] = connection->is_client && !was_established(connection);
}

/* Reports the change in a connection's figures, from a tracepoint. A scan does not hold the
 * socket's lock, so it may have met a FIN or an ACK half processed and read too many bytes. A
 * tracepoint does hold it, so its figures are right even if they are lower, and a change can be
 * negative. */
static __always_inline void report(struct tag *tag)
{
    struct connection_event event = {.connection = tag->connection};
    struct net_slot *slot = slot_of(&event.connection);
    __s64 any = 0;

    if (tag->unlisted && event.connection.end_ns) {
        tag->unlisted = false;
        __sync_fetch_and_add(&slot->unlisted_sockets, -1);
    }
    tag->claimed = true;
    for (int i = 0; i < TCP_FIGURES; i++) {
        __u64 figure = event.connection.figures[i];

        event.change[i] = figure - __sync_lock_test_and_set(&tag->reported[i], figure);
        any |= event.change[i];
    }
    if (!any || event_send(&event, sizeof event))
        return;

    __s64 *spilled = slot->spilled[event.connection.ipv6 & 1];
    for (int i = 0; i < TCP_FIGURES; i++)
        __sync_fetch_and_add(&spilled[i], event.change[i]);
}

static __always_inline void claim(struct tag *tag, struct task_struct *task)
{
    struct member *member = tag->claimed ? NULL : member_of(task, net_layer_bit);

    if (member && member->step == tag->connection.header.step) {
        tag->connection.header.process = member->process;
        tag->claimed = true;
    }
}

static __always_inline void list_tag(struct sock *sk, struct tag *tag)
{
    struct step_slot *step = step_of(tag->connection.header.step);

    tag->cookie = bpf_get_socket_cookie(sk);
    if (is_within_quota(step, SHARED_SOCKETS, MAX_LISTED_SOCKETS_PER_STEP,
                        MAX_LISTED_SOCKETS_PER_USER) &&
        bpf_map_update_elem(&listed_tags, &tag->cookie, tag, BPF_NOEXIST) == 0) {
        quota_charge(step, SHARED_SOCKETS, 1);
    } else {
        tag->cookie = 0;
        tag->unlisted = true;
        __sync_fetch_and_add(&slot_of(&tag->connection)->unlisted_sockets, 1);
    }
}

/* `tag` may be the socket's own or the copy in listed_tags. */
static __always_inline void unlist_tag(struct tag *tag)
{
    struct step_slot *step = step_of(tag->connection.header.step);
    __u64 cookie = tag->cookie;

    if (cookie && step && bpf_map_delete_elem(&listed_tags, &cookie) == 0)
        quota_charge(step, SHARED_SOCKETS, -1);
}

static __always_inline void tag_socket(struct sock *sk, bool is_client)
{
    struct member *member = member_of(bpf_get_current_task_btf(), net_layer_bit);

    if (BPF_CORE_READ_BITFIELD_PROBED(sk, sk_kern_sock))
        return;
    /* A socket can be used again after a failed connect, so it may have an old tag to wipe. */
    struct tag *tag = bpf_sk_storage_get(&tags, sk, NULL, member ? BPF_SK_STORAGE_GET_F_CREATE : 0);
    if (!tag) {
        if (member)
            step_lose_event(member->step);
        return;
    }
    unlist_tag(tag);
    __builtin_memset(tag, 0, sizeof *tag);
    if (!member)
        return;
    tag->claimed = tag->connection.is_client = is_client;
    tag->connection.figures[TCP_CONNECTS] = is_client;
    tag->connection.start_ns = is_client ? bpf_ktime_get_ns() : 0;
    tag->connection.header = (struct event_header){member->process, member->step, net_layer_bit};
    if (is_client) {
        read_addresses(sk, &tag->connection);
        list_tag(sk, tag);
    }
}

static __always_inline struct tag *tag_of(struct sock *sk)
{
    struct tag *tag = bpf_sk_storage_get(&tags, sk, NULL, 0);

    if (!tag || !step_of(tag->connection.header.step))
        return NULL;
    return tag->cookie ? bpf_map_lookup_elem(&listed_tags, &tag->cookie) : tag;
}

static __always_inline void on_established(struct sock *sk, struct tag *tag)
{
    struct connection *connection = &tag->connection;

    connection->established_ns = bpf_ktime_get_ns();
    if (!connection->is_client)
        connection->start_ns = connection->established_ns;
    observe(sk, BPF_TCP_ESTABLISHED, tag, connection);
    if (!connection->is_client)
        list_tag(sk, tag);
}

/* Only close and shutdown lead here, so the current task is the socket's user, and its FIN is not
 * yet queued. The kernel may go on sending what is queued until long after the step has ended, and
 * no scan finds a socket that has no descriptor. So all that is queued counts as sent now. */
static __always_inline void on_shutdown(struct sock *sk, int old_state, struct tag *tag)
{
    struct tcp_sock *tcp = (void *)sk;
    struct connection *connection = &tag->connection;

    observe(sk, old_state, tag, connection);
    connection->figures[TCP_TX_BYTES] = payload_before(
        tcp, __builtin_preserve_access_index(&tcp->write_seq), connection->is_client);
    tag->finished = true;
    if (BPF_CORE_READ(sk, sk_shutdown) == SHUTDOWN_MASK)
        end_connection(connection);
    claim(tag, bpf_get_current_task_btf());
    report(tag);
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(on_state, struct sock *sk, int old_state, int state)
{
    if (sk->sk_protocol != IPPROTO_TCP || old_state == BPF_TCP_LISTEN || old_state == state)
        return 0;
    if (old_state == BPF_TCP_CLOSE) {
        if (state == BPF_TCP_SYN_SENT || state == BPF_TCP_LISTEN)
            tag_socket(sk, state == BPF_TCP_SYN_SENT);
        return 0;
    }

    struct tag *tag = tag_of(sk);
    if (!tag)
        return 0;
    read_addresses(sk, &tag->connection);
    if (state == BPF_TCP_ESTABLISHED) {
        on_established(sk, tag);
    } else if (state == BPF_TCP_FIN_WAIT1 || state == BPF_TCP_LAST_ACK) {
        on_shutdown(sk, old_state, tag);
    } else if (state == BPF_TCP_CLOSE) {
        observe(sk, old_state, tag, &tag->connection);
        end_connection(&tag->connection);
        tag->closed = true;
        /* After a reset, an accepted socket's user has still to close it, and claims it then. */
        if (tag->claimed || !BPF_CORE_READ(sk, sk_socket))
            report(tag);
    }
    return 0;
}

SEC("tp_btf/tcp_destroy_sock")
int BPF_PROG(on_destroy, struct sock *sk)
{
    struct tag *tag = tag_of(sk);

    if (!tag || !(tag->connection.is_client || was_established(&tag->connection)))
        return 0;
    if (tag->closed)
        claim(tag, bpf_get_current_task_btf());
    else
        observe(sk, BPF_TCP_CLOSE, tag, &tag->connection);
    end_connection(&tag->connection);
    report(tag);
    unlist_tag(tag);
    return 0;
}

/* Lower pids come first, so of the processes that share a socket the oldest usually claims it. */
SEC("iter/task_file")
int scan_sockets(struct bpf_iter__task_file *context)
{
    struct task_struct *task = context->task;
    struct file *file = context->file;

    if (!task || !file)
        return 0;

    struct socket *socket = bpf_sock_from_file(file);
    if (!socket)
        return 0;

    struct sock *sk = BPF_CORE_READ(socket, sk);
    __u64 cookie = BPF_CORE_READ(sk, __sk_common.skc_cookie.counter);
    struct tag *tag = bpf_map_lookup_elem(&listed_tags, &cookie);
    if (!tag || tag->scanned == scan_number)
        return 0;

    /* The tracepoint fills the tag before the state changes. Reading the state first therefore
     * gives a tag that is at least as new. */
    int state = BPF_CORE_READ(sk, __sk_common.skc_state);
    bool closed = tag->closed;
    barrier();
    struct connection_event event = {.connection = tag->connection};
    struct connection *connection = &event.connection;

    if (!closed) {
        if (state != BPF_TCP_CLOSE)
            observe(sk, state, tag, connection);
        /* A tracepoint may be writing these right now, and will report them itself. */
        connection->figures[TCP_CLOSES] = connection->figures[TCP_FAILURES] = 0;
    }
    claim(tag, task);
    connection->header.process = tag->connection.header.process;
    tag->scanned = scan_number;
    tag->claimed = true;
    for (int i = 0; i < TCP_FIGURES; i++)
        event.change[i] = take_increase(&tag->reported[i], connection->figures[i]);
    if (bpf_seq_write(context->meta->seq, &event, sizeof event))
        step_lose_event(connection->header.step);
    return 0;
}
