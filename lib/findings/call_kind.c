#include "lib/findings/call_kind.h"

double file_use_kind_ns(const struct file_use *use, enum call_kind kind)
{
    const int64_t ns[CALL_KINDS] = {histogram_sum(&use->read_latency_ns),
                                    histogram_sum(&use->write_latency_ns), use->metadata_ns,
                                    use->sync_ns};

    return (double)or_zero(ns[kind]);
}

int64_t file_use_kind_calls(const struct file_use *use, enum call_kind kind)
{
    const int64_t calls[CALL_KINDS] = {
        use->reads, use->writes,
        value_sum(value_sum(use->opens, use->closes), value_sum(use->stats, use->seeks)),
        use->syncs};

    return or_zero(calls[kind]);
}
