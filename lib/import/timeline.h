/* Logs tell the time with a date, as a time of day, or from their own start. A profile holds Unix
 * seconds, so the last two are placed where they cannot be taken for a date or for each other: a
 * log's own start at 0, and midnight of its first day at 100 days. */
#pragma once

#include "lib/profile/profile.h"

enum timeline {
    TIMELINE_RELATIVE,
    TIMELINE_TIME_OF_DAY,
    TIMELINE_DATED,
    TIMELINE_COUNT,
};

/* Places a time of day on the day that brings it closest to `near_ns`, which may be NONE. */
int64_t timeline_place_ns(int64_t time_of_day_ns, int64_t near_ns);
enum timeline timeline_of(int64_t time_us);
/* Sets the profile's start and end, and says so if they are not dates. NONE sets nothing. */
void timeline_cover(struct profile *profile, int64_t first_us, int64_t last_us);
/* Drops what would stretch a profile on another timeline over the years between the two. */
void timeline_forget(struct profile *profile);
