#include "daemon/collector/time/concurrency.h"

#include <sys/param.h>

#include "lib/util/alloc.h"

void concurrency_add(struct concurrency *concurrency, const struct cpu_sample *sample)
{
    if (concurrency->busy && sample->timer_tick == concurrency->timer_tick) {
        concurrency->busy_us[concurrency->busy - 1] -= concurrency->weight_us;
    } else {
        concurrency->timer_tick = sample->timer_tick;
        concurrency->weight_us = sample->weight_us;
        concurrency->busy = 0;
    }
    if (concurrency->busy == concurrency->levels) {
        concurrency->busy_us =
            allocated(reallocarray(concurrency->busy_us, ++concurrency->levels, sizeof(int64_t)));
        concurrency->busy_us[concurrency->busy] = 0;
    }
    concurrency->busy_us[concurrency->busy++] += concurrency->weight_us;
}

void concurrency_clear(struct concurrency *concurrency)
{
    free(concurrency->busy_us);
    *concurrency = (struct concurrency){0};
}

/* The time that no sample stands for had no CPU busy. Samples may also stand for a little more than
 * there was, and are then scaled down. */
static int64_t time_with_us(const struct concurrency *concurrency, int64_t sampled_us, size_t cpus)
{
    if (cpus == 0)
        return or_zero(concurrency->covered_us - sampled_us);
    if (cpus > concurrency->levels || !sampled_us)
        return 0;
    return (int64_t)((__int128)concurrency->busy_us[cpus - 1] *
                     MIN(concurrency->covered_us, sampled_us) / sampled_us);
}

static int64_t sampled_us_of(const struct concurrency *concurrency)
{
    int64_t total_us = 0;

    for (size_t i = 0; i < concurrency->levels; i++)
        total_us += concurrency->busy_us[i];
    return total_us;
}

void concurrency_fill(const struct concurrency *step, const struct concurrency *job,
                      struct profile *part)
{
    int64_t step_sampled_us = sampled_us_of(step), job_sampled_us = sampled_us_of(job);

    for (size_t cpus = 0; cpus <= MAX(step->levels, job->levels); cpus++) {
        int64_t step_us = time_with_us(step, step_sampled_us, cpus);
        int64_t job_us = time_with_us(job, job_sampled_us, cpus);

        if (!step_us && !job_us)
            continue;

        struct concurrency_row *row =
            profile_concurrency(part, &(struct concurrency_row){.cpus = (int64_t)cpus});
        row->time_us = step_us;
        row->job_time_us = job_us;
    }
}
