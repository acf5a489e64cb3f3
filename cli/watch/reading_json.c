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

    json_object_object_add(object, "time", number((double)reading->time_us / US_PER_S));
    json_object_object_add(object, "step", json_from_text(reading->step));
    json_object_object_add(object, "node", json_from_text(reading->node));
    json_object_object_add(object, "nodes", number((double)reading->nodes));
    json_object_object_add(
        object, "interval_s",
        known(reading->interval_us) ? number((double)reading->interval_us / US_PER_S) : NULL);
    json_object_object_add(object, "since_start", json_object_new_boolean(reading->since_start));
    json_object_object_add(object, "lower_bound", json_object_new_boolean(reading->sampled));
    for (size_t i = 0; i < GAUGE_COUNT; i++)
        json_object_object_add(object, gauges[i].name, number(reading->values[i]));
    json_object_object_add(object, "trends", trends_to_json(reading));
    if (!reading->node)
        json_object_object_add(object, "outliers", outliers_to_json(reading));
    json_append(out, object);
}
