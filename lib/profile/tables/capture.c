#include "lib/profile/tables/capture.h"

DEFINE_RECORD(capture_thread_row, CAPTURE_THREAD_COLUMNS);

static double thread_weight(const void *row)
{
    const struct capture_thread_row *thread = row;

    return (double)value_sum(thread->accepted, thread->dropped);
}

const struct table_spec capture_threads_spec = {
    .name = "capture_threads",
    .description = "The threads of `dcprof capture`.",
    ROWS_OF(capture_thread_row),
    .limit = 256,
    .part_limit = 256,
    .weight = thread_weight,
};
