#include "lib/import/capture/live.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <pcap/pcap.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "lib/import/capture/packet_counts.h"
#include "lib/import/capture/tracker.h"
#include "lib/import/origin.h"
#include "lib/import/timeline.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

enum {
    HEADER_BYTES = 256,    /* the kernel copies no more of a packet */
    BLOCK_TIMEOUT_MS = 20, /* it hands over a block of packets that is this old */
    BATCH_PACKETS = 4096,
    QUIET_POLLS = 10,
};

struct live_thread {
    struct live_capture *capture;
    pthread_t id;
    bool running;
    pcap_t *handle;
    uint32_t link_type;
    struct tracker *tracker;
    struct packet_counts counts;
    _Atomic int64_t accepted;
    int64_t dropped;

    struct pcap_stat stats; /* since the socket was opened; 32 bits wide, so read often */
    struct error failure;
};

struct live_capture {
    const struct live_options *options;
    struct live_thread *threads;
    int64_t resumed_ns;
    int64_t first_us, last_us;
    int resumes;
    atomic_bool stopping, failed;
};

struct live_capture *live_create(const struct live_options *options)
{
    struct live_capture *capture = xcalloc(1, sizeof *capture);

    capture->options = options;
    capture->first_us = capture->last_us = NONE;
    capture->threads = xcalloc((size_t)options->threads, sizeof *capture->threads);
    for (int i = 0; i < options->threads; i++) {
        capture->threads[i].capture = capture;
        capture->threads[i].tracker = tracker_create(options->node, NONE, options->threads);
    }
    return capture;
}

static void take_packet(u_char *argument, const struct pcap_pkthdr *header, const u_char *data)
{
    struct live_thread *thread = (struct live_thread *)argument;
    struct packet packet = {data, header->caplen, header->len, thread->link_type,
                            header->ts.tv_sec * NS_PER_S + header->ts.tv_usec};
    struct segment segment;

    /* Until all sockets had joined, each got its own copy of a packet. */
    if (packet.time_ns < thread->capture->resumed_ns)
        return;
    atomic_store_explicit(&thread->accepted, thread->accepted + 1, memory_order_relaxed);
    if (packet_counts_add(&thread->counts, &packet, &segment))
        tracker_add(thread->tracker, &segment);
}

static void count_drops(struct live_thread *thread)
{
    struct pcap_stat now;

    if (pcap_stats(thread->handle, &now) < 0)
        return;
    thread->dropped += (uint32_t)(now.ps_drop - thread->stats.ps_drop);
    thread->stats = now;
}

/* Returns how many packets it took, or -1. */
static int take_batch(struct live_thread *thread, int wait_ms)
{
    struct pollfd socket = {.fd = pcap_get_selectable_fd(thread->handle), .events = POLLIN};

    poll(&socket, 1, wait_ms);
    int count = pcap_dispatch(thread->handle, BATCH_PACKETS, take_packet, (u_char *)thread);
    if (count < 0) {
        thread->capture->failed = true;
        return error_set(&thread->failure, "%s", pcap_geterr(thread->handle));
    }
    return count;
}

/* Shuts out further packets, and takes those that the kernel holds, which may be in a block that it
 * has yet to hand over. */
static void drain(struct live_thread *thread)
{
    struct sock_filter refuse = {.code = BPF_RET | BPF_K, .k = 0};
    struct sock_fprog program = {1, &refuse};

    setsockopt(pcap_fileno(thread->handle), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
    for (int quiet = 0, count = 0; quiet < QUIET_POLLS && count >= 0;) {
        count = take_batch(thread, BLOCK_TIMEOUT_MS);
        quiet = count == 0 ? quiet + 1 : 0;
    }
}

static void *capture_packets(void *argument)
{
    struct live_thread *thread = argument;

    while (!thread->capture->stopping && take_batch(thread, BLOCK_TIMEOUT_MS) >= 0)
        count_drops(thread);
    drain(thread);
    count_drops(thread);
    return NULL;
}

static int set_filter(pcap_t *handle, const char *filter, struct error *error)
{
    struct bpf_program program;

    if (pcap_compile(handle, &program, filter ?: "", 1, PCAP_NETMASK_UNKNOWN) < 0)
        return error_set(error, "cannot use the filter: %s", pcap_geterr(handle));

    int status = pcap_setfilter(handle, &program);
    pcap_freecode(&program);
    return status < 0 ? error_set(error, "cannot use the filter: %s", pcap_geterr(handle)) : 0;
}

static int open_socket(struct live_thread *thread, struct error *error)
{
    const struct live_options *options = thread->capture->options;
    char text[PCAP_ERRBUF_SIZE];
    pcap_t *handle = thread->handle = pcap_create(options->interface, text);

    if (!handle)
        return error_set(error, "%s", text);
    if (pcap_set_snaplen(handle, HEADER_BYTES) || pcap_set_promisc(handle, options->promiscuous) ||
        pcap_set_timeout(handle, BLOCK_TIMEOUT_MS) ||
        pcap_set_buffer_size(handle, options->buffer_bytes) ||
        pcap_set_tstamp_precision(handle, PCAP_TSTAMP_PRECISION_NANO))
        return error_set(error, "libpcap refuses the settings of the capture");

    int status = pcap_activate(handle);
    if (status == PCAP_ERROR_PERM_DENIED)
        return error_set(error, "capturing needs root or CAP_NET_RAW; use sudo");
    if (status == PCAP_ERROR_NO_SUCH_DEVICE)
        return error_set(error, "there is no such interface; `ip link` lists them");
    if (status < 0)
        return error_set(error, "%s",
                         *pcap_geterr(handle) ? pcap_geterr(handle) : pcap_statustostr(status));
    if (pcap_setnonblock(handle, 1, text) < 0)
        return error_set(error, "%s", text);
    thread->link_type = (uint32_t)pcap_datalink(handle);
    return set_filter(handle, options->filter, error);
}

/* The first socket asks the kernel for a group that nobody else uses. */
static int join_fanout(struct live_capture *capture, struct error *error)
{
    uint32_t group = (PACKET_FANOUT_HASH | PACKET_FANOUT_FLAG_UNIQUEID) << 16;
    socklen_t size = sizeof group;

    for (int i = 0; i < capture->options->threads; i++) {
        int socket = pcap_fileno(capture->threads[i].handle);

        if (setsockopt(socket, SOL_PACKET, PACKET_FANOUT, &group, size) < 0 ||
            getsockopt(socket, SOL_PACKET, PACKET_FANOUT, &group, &size) < 0)
            return error_errno(error, "cannot share its packets among threads");
        group = (group & 0xffff) | PACKET_FANOUT_HASH << 16;
    }
    return 0;
}

static int start_threads(struct live_capture *capture, struct error *error)
{
    struct live_thread *const end = capture->threads + capture->options->threads;

    for (struct live_thread *thread = capture->threads; thread < end; thread++)
        if (open_socket(thread, error) < 0)
            return -1;
    if (capture->options->threads > 1 && join_fanout(capture, error) < 0)
        return -1;

    capture->stopping = false;
    capture->resumed_ns = clock_read_ns(CLOCK_REALTIME);
    for (struct live_thread *thread = capture->threads; thread < end; thread++) {
        if (pcap_stats(thread->handle, &thread->stats) < 0)
            return error_set(error, "cannot count dropped packets: %s",
                             pcap_geterr(thread->handle));
        if ((errno = pthread_create(&thread->id, NULL, capture_packets, thread)))
            return error_errno(error, "cannot start a thread");
        thread->running = true;
    }
    return 0;
}

int live_resume(struct live_capture *capture, struct error *error)
{
    if (start_threads(capture, error) < 0) {
        live_pause(capture, &(struct error){0});
        capture->failed = true;
        return error_prefix(error, "%s", capture->options->interface);
    }
    capture->first_us = value_min(capture->first_us, capture->resumed_ns / 1000);
    capture->resumes++;
    return 0;
}

int live_pause(struct live_capture *capture, struct error *error)
{
    struct live_thread *const end = capture->threads + capture->options->threads;
    int status = 0;

    capture->stopping = true;
    if (capture->threads->running)
        capture->last_us = clock_wall_us();
    for (struct live_thread *thread = capture->threads; thread < end; thread++) {
        if (thread->running)
            pthread_join(thread->id, NULL);
        thread->running = false;
    }
    /* Only now: when a socket leaves, the kernel deals its connections to the others. */
    for (struct live_thread *thread = capture->threads; thread < end; thread++) {
        if (thread->handle)
            pcap_close(thread->handle);
        thread->handle = NULL;
        if (thread->failure.text[0])
            status = error_set(error, "%s: %s", capture->options->interface, thread->failure.text);
    }
    return status;
}

int64_t live_packets(const struct live_capture *capture)
{
    int64_t packets = 0;

    for (int i = 0; i < capture->options->threads; i++)
        packets += capture->threads[i].accepted;
    return packets;
}

bool live_has_failed(const struct live_capture *capture)
{
    return capture->failed;
}

static struct profile *finish_thread(struct live_thread *thread, int index,
                                     struct omissions *omissions)
{
    struct profile *profile = tcp_summary_finish(tracker_finish(thread->tracker));
    struct capture_thread_row *row = profile_capture_threads(
        profile, &(struct capture_thread_row){.interface = thread->capture->options->interface,
                                              .thread = index});

    row->accepted = thread->accepted;
    row->dropped = profile->quality.lost_events = thread->dropped;
    packet_counts_flush(&thread->counts, omissions, profile);
    return profile;
}

struct profile *live_finish(struct live_capture *capture)
{
    struct profile *profile = profile_create();
    struct omissions omissions = {0};

    for (int i = 0; i < capture->options->threads; i++)
        profile_merge(profile, finish_thread(&capture->threads[i], i, &omissions));
    omissions_flush(&omissions, &profile->quality, NULL);
    timeline_cover(profile, capture->first_us, capture->last_us);
    origin_add_totals(profile, capture->options->node, NONE);
    text_set(&profile->job.name, capture->options->interface);
    text_set(&profile->state, capture->failed ? "partial" : "complete");
    text_set(&profile->quality.gather, "local");
    if (capture->resumes > 1)
        words_add(&profile->quality.blind_spots,
                  "The capture was paused: packets of that time are neither counted nor dropped.");
    free(capture->threads);
    free(capture);
    return profile;
}
