#include "cli/watch/reading_json.h"

#include <math.h>
#include <stdio.h>

#include "lib/profile/trend.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/json.h"

static struct json_object *number(double value)
{
    char digits[32];

    snprintf(digits, sizeof digits, "%.15g", round(value * 1000) / 1000);
    return isfinite(value) ? json_object_new_double_s(value, digits) : NULL;
}

static struct json_object *seconds(int64_t us)
{
    return known(us) ? number((double)us / US_PER_S) : NULL;
}

static struct json_object *words_to_json(const struct words *words)
{
    struct json_object *array = allocated(json_object_new_array());

    for (size_t i = 0; i < words->count; i++)
        json_object_array_add(array, json_from_text(words->items[i]));
    return array;
}

static struct json_object *trends_to_json(const struct reading *reading)
{
    struct json_object *trends = allocated(json_object_new_object());

    for (size_t i = 0; i < GAUGE_COUNT; i++)
        if (gauges[i].of_job)
            json_object_object_add(trends, gauges[i].name,
                                   json_from_text(trend_name(reading->trends[i])));
    return trends;
}

static struct json_object *outliers_to_json(const struct reading *reading)
{
    struct json_object *outliers = allocated(json_object_new_array());

    for (const struct outlier *each = reading->outliers;
         each < reading->outliers + reading->outlier_count; each++) {
        struct json_object *outlier = allocated(json_object_new_object());

        json_object_object_add(outlier, "node", json_from_text(each->node));
        json_object_object_add(outlier, "field", json_from_text(gauges[each->gauge].name));
        json_object_object_add(outlier, "value", number(each->value));
        json_object_object_add(outlier, "median", number(each->median));
        json_object_array_add(outliers, outlier);
    }
    return outliers;
}

void reading_append_json(const struct reading *reading, struct buffer *out)
{
    struct json_object *object = allocated(json_object_new_object());

    json_object_object_add(object, "time", seconds(reading->time_us));
    json_object_object_add(object, "step", json_from_text(reading->step));
    json_object_object_add(object, "node", json_from_text(reading->node));
    json_object_object_add(object, "nodes", number((double)reading->nodes));
    json_object_object_add(object, "interval_s", seconds(reading->interval_us));
    json_object_object_add(object, "since_start", json_object_new_boolean(reading->since_start));
    json_object_object_add(object, "lower_bound", json_object_new_boolean(reading->sampled));
    for (size_t i = 0; i < GAUGE_COUNT; i++)
        json_object_object_add(object, gauges[i].name, number(reading->values[i]));
    json_object_object_add(object, "uncounted_io", words_to_json(reading->uncounted_io));
    json_object_object_add(object, "suspended", json_object_new_boolean(reading->suspended));
    json_object_object_add(object, "idle_s", seconds(reading->idle_us));
    json_object_object_add(object, "stall", json_from_text(reading->stall));
    json_object_object_add(object, "trends", trends_to_json(reading));
    if (!reading->node)
        json_object_object_add(object, "outliers", outliers_to_json(reading));
    json_append(out, object);
}
