#include "daemon/collector/ktime.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/clock.h"
#include "lib/util/file.h"

enum {
    CLOCK_STEP_NS = 10000000
};

/* A time namespace shifts our monotonic clock, but not the kernel's own. */
static int64_t read_namespace_offset_ns(void)
{
    struct buffer text = {0};
    struct error absent;
    char *rest = file_read("/proc/self/timens_offsets", 4096, &text, &absent)
                     ? NULL
                     : strstr(text.data, "monotonic");
    int64_t offset_ns = 0;

    if (rest) {
        offset_ns = strtoll(rest + strlen("monotonic"), &rest, 10) * NS_PER_S;
        offset_ns += strtoll(rest, NULL, 10);
    }
    buffer_free(&text);
    return offset_ns;
}

uint64_t ktime_now_ns(void)
{
    static bool is_read;
    static int64_t offset_ns;

    if (!is_read)
        offset_ns = read_namespace_offset_ns();
    is_read = true;
    return clock_read_ns(CLOCK_MONOTONIC) - offset_ns;
}

int64_t wall_us_of_ktime(uint64_t ktime_ns)
{
    static int64_t offset_ns;
    int64_t before_ns = (int64_t)ktime_now_ns();
    int64_t wall_ns = clock_read_ns(CLOCK_REALTIME);
    int64_t after_ns = (int64_t)ktime_now_ns();

    /* Converted times are used as keys of rows, so one time must always give the same result. The
     * offset is therefore updated only when the wall clock has been stepped. */
    if (offset_ns < wall_ns - after_ns - CLOCK_STEP_NS ||
        offset_ns > wall_ns - before_ns + CLOCK_STEP_NS)
        offset_ns = wall_ns - after_ns;
    return ((int64_t)ktime_ns + offset_ns) / 1000;
}
