#include "cli/threads.h"

#include <sched.h>
#include <sys/param.h>

#include "cli/command.h"
#include "lib/util/parse.h"

enum {
    MAX_DEFAULT_THREADS = 4,
    MAX_THREADS = 256, /* the kernel's default size of a fanout group */
};

int threads_default(void)
{
    cpu_set_t cpus;

    if (sched_getaffinity(0, sizeof cpus, &cpus) < 0)
        return MAX_DEFAULT_THREADS;
    return MIN(CPU_COUNT(&cpus), MAX_DEFAULT_THREADS);
}

int threads_option(const char *text, int *threads)
{
    int64_t value;

    if (!parse_int(text, 1, MAX_THREADS, &value))
        return usage_error("--threads takes a number from 1 to %d, not '%s'", MAX_THREADS, text);
    *threads = (int)value;
    return 0;
}
