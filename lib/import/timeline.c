#include "lib/import/timeline.h"

#include "lib/util/clock.h"

#define DAY_US (86400 * US_PER_S)
#define DAY_NS (86400 * NS_PER_S)

enum {
    FIRST_DAY = 100,
    FIRST_DATED_DAY = 365,
};

int64_t timeline_place_ns(int64_t time_of_day_ns, int64_t near_ns)
{
    if (!known(near_ns) || timeline_of(near_ns / 1000) != TIMELINE_TIME_OF_DAY)
        return FIRST_DAY * DAY_NS + time_of_day_ns;
    return (near_ns - time_of_day_ns + DAY_NS / 2) / DAY_NS * DAY_NS + time_of_day_ns;
}

enum timeline timeline_of(int64_t time_us)
{
    if (time_us >= FIRST_DATED_DAY * DAY_US)
        return TIMELINE_DATED;
    return time_us >= (FIRST_DAY - 1) * DAY_US ? TIMELINE_TIME_OF_DAY : TIMELINE_RELATIVE;
}

void timeline_cover(struct profile *profile, int64_t first_us, int64_t last_us)
{
    if (!known(first_us))
        return;
    profile->job.start_us = value_min(profile->job.start_us, first_us);
    profile->job.end_us = value_max(profile->job.end_us, last_us);
    profile->job.updated_us = profile->job.end_us;
    if (timeline_of(first_us) != TIMELINE_DATED)
        words_add(&profile->quality.blind_spots,
                  "The input gives no date: only the differences between its times are real.");
}

void timeline_forget(struct profile *profile)
{
    if (!known(profile->job.start_us))
        return;
    profile->job.start_us = profile->job.end_us = profile->job.updated_us = NONE;
    TABLE_FOR_EACH (struct node_row, node, &profile->nodes)
        node->start_us = node->end_us = NONE;
    TABLE_FOR_EACH (struct launch_row, launch, &profile->launches)
        launch->start_us = launch->end_us = NONE;
    table_clear(&profile->series);
    words_add(&profile->quality.blind_spots,
              "The files tell the time in different ways: the duration and the series are of "
              "those with the fullest timestamps.");
}
