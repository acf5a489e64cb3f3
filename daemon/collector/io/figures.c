#include "daemon/collector/io/figures.h"

/* Bins are 32 bits wide and may wrap; their differences are right all the same. */
static void subtract_bins(__u32 *bins, const __u32 *before, int count)
{
    for (int i = 0; i < count; i++)
        bins[i] -= before[i];
}

/* The extremes stay: they are true of the sum that the increase is added to. */
static void subtract_spread(struct spread *spread, const struct spread *before)
{
    spread->sum -= before->sum;
    subtract_bins(spread->bins, before->bins, LATENCY_BINS);
}

void figures_take_use(struct use_figures *now, struct use_figures *before)
{
    struct use_figures reading = *now;
    __u64 *counters = (__u64 *)now;

    for (size_t i = 0; i < offsetof(struct use_figures, moved) / sizeof *counters; i++)
        counters[i] -= ((const __u64 *)before)[i];
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        struct transfers *moved = &now->moved[direction];

        moved->bytes -= before->moved[direction].bytes;
        subtract_bins(moved->sizes, before->moved[direction].sizes, TRANSFER_BINS);
        subtract_spread(&moved->latency, &before->moved[direction].latency);
    }
    *before = reading;
}

void figures_take_call(struct call_figures *now, struct call_figures *before)
{
    struct call_figures reading = *now;

    now->count -= before->count;
    now->bytes -= before->bytes;
    subtract_spread(&now->latency, &before->latency);
    subtract_spread(&now->gap, &before->gap);
    *before = reading;
}

static int64_t count_bins(const __u32 *bins, int count)
{
    int64_t total = 0;

    for (int i = 0; i < count; i++)
        total += bins[i];
    return total;
}

static void add_bins(struct histogram *into, const __u32 *bins, int count, __u64 sum,
                     __u64 min_plus_1, __u64 max)
{
    if (!known(into->count))
        *into = HISTOGRAM_EMPTY;
    if (!min_plus_1)
        return;
    for (int i = 0; i < count; i++)
        into->bins[i] += bins[i];
    into->count += count_bins(bins, count);
    into->sum += sum;
    into->min = value_min(into->min, (int64_t)min_plus_1 - 1);
    /* A reading may fall between the writes of the two extremes. */
    into->max = value_max(into->max, value_max((int64_t)max, into->min));
}

void figures_add_spread(struct histogram *into, const struct spread *spread)
{
    add_bins(into, spread->bins, LATENCY_BINS, spread->sum, spread->min_plus_1, spread->max);
}

static void add_transfers(const struct transfers *moved, int64_t *calls, int64_t *bytes,
                          struct histogram *sizes, struct histogram *latency_ns)
{
    *calls += count_bins(moved->sizes, TRANSFER_BINS);
    *bytes += (int64_t)moved->bytes;
    add_bins(sizes, moved->sizes, TRANSFER_BINS, moved->bytes, moved->min_plus_1, moved->max);
    figures_add_spread(latency_ns, &moved->latency);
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
                      count_bins(read->sizes, TRANSFER_BINS) +
                      count_bins(written->sizes, TRANSFER_BINS),
        .file_time_ns =
            figures->sync_ns + figures->metadata_ns + read->latency.sum + written->latency.sum,
    };
}
