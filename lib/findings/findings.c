#include "lib/findings/findings.h"

#include <math.h>

#include "lib/util/text.h"

static double per_call(int64_t total, int64_t calls)
{
    return known(total) && calls > 0 ? (double)total / (double)calls : NAN;
}

struct usual_latency findings_latency_of(const struct file_use *use)
{
    int64_t metadata_calls =
        value_sum(value_sum(use->opens, use->closes), value_sum(use->stats, use->seeks));

    return (struct usual_latency){
        .read_ns = histogram_mean(&use->read_latency_ns),
        .write_ns = histogram_mean(&use->write_latency_ns),
        .metadata_ns = per_call(use->metadata_ns, metadata_calls),
        .sync_ns = per_call(use->sync_ns, use->syncs),
        .read_bytes = per_call(use->read_bytes, use->reads),
        .write_bytes = per_call(use->write_bytes, use->writes),
    };
}

void findings_evaluate(struct profile *profile, const struct findings_config *config,
                       const struct findings_context *context)
{
    (void)config;
    (void)context;
    table_clear(&profile->findings);

    struct finding_row *verdict =
        profile_findings(profile, &(struct finding_row){.id = "no_verdict"});
    text_set(&verdict->severity, "info");
    text_set(&verdict->message, "No rule applies to this profile.");
}
