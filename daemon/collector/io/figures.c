#include "daemon/collector/io/figures.h"

#include "daemon/collector/syscall_hooks/histograms.h"

void figures_take_use(struct use_figures *now, struct use_figures *before)
{
    struct use_figures reading = *now;
    __u64 *counters = (__u64 *)now;

    for (size_t i = 0; i < offsetof(struct use_figures, moved) / sizeof *counters; i++)
        counters[i] -= ((const __u64 *)before)[i];
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        struct transfers *moved = &now->moved[direction];

        moved->bytes -= before->moved[direction].bytes;
        bins_subtract(moved->sizes, before->moved[direction].sizes, TRANSFER_BINS);
        spread_subtract(&moved->latency, &before->moved[direction].latency);
    }
    *before = reading;
}

static void add_transfers(const struct transfers *moved, int64_t *calls, int64_t *bytes,
                          struct histogram *sizes, struct histogram *latency_ns)
{
    *calls += bins_total(moved->sizes, TRANSFER_BINS);
    *bytes += (int64_t)moved->bytes;
    bins_add_to(sizes, moved->sizes, TRANSFER_BINS, moved->bytes, moved->min_plus_1, moved->max);
    spread_add_to(latency_ns, &moved->latency);
}

void figures_add_use(struct file_use *into, const struct use_figures *figures)
{
    into->opens += figures->opens;
    into->closes += figures->closes;
    into->stats += figures->stats;
    into->seeks += figures->seeks;
    into->backward_seeks += figures->backward_seeks;
    into->syncs += figures->syncs;
    into->other_calls += figures->others;
    into->failed_calls += figures->errors;
    into->sync_ns += figures->sync_ns;
    into->metadata_ns += figures->metadata_ns;
    into->mapped_bytes += figures->mapped_bytes;
    into->reread_bytes += figures->reread_bytes;
    into->consecutive += figures->accesses[ACCESS_CONSECUTIVE];
    into->sequential += figures->accesses[ACCESS_CONSECUTIVE] + figures->accesses[ACCESS_FORWARD];
    into->random += figures->accesses[ACCESS_RANDOM];
    into->misaligned += figures->misaligned;
    add_transfers(&figures->moved[READING], &into->reads, &into->read_bytes, &into->read_sizes,
                  &into->read_latency_ns);
    add_transfers(&figures->moved[WRITING], &into->writes, &into->write_bytes, &into->write_sizes,
                  &into->write_latency_ns);
}

struct io_counters figures_sum_up(const struct use_figures *figures)
{
    const struct transfers *read = &figures->moved[READING], *written = &figures->moved[WRITING];

    return (struct io_counters){
        .file_read_bytes = read->bytes,
        .file_write_bytes = written->bytes,
        .file_calls = figures->opens + figures->closes + figures->stats + figures->seeks +
                      figures->syncs + figures->others + figures->errors +
                      bins_total(read->sizes, TRANSFER_BINS) +
                      bins_total(written->sizes, TRANSFER_BINS),
        .file_time_ns =
            figures->sync_ns + figures->metadata_ns + read->latency.sum + written->latency.sum,
    };
}
