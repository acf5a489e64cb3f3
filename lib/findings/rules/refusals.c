/* Attempts to connect that failed. */
#include "lib/findings/background.h"
#include "lib/findings/rules.h"
#include "lib/util/address.h"

#define LONGEST_RETRY_PAUSE_S 1.0

/* A refusal is instant: what costs is the pause before the next attempt. */
static double retry_pauses_s(const struct analysis *analysis, const struct flow_row *flow)
{
    const struct process_row *retrier = NULL;

    TABLE_FOR_EACH (const struct process_row, process, &analysis->profile->processes)
        if (text_equal(process->node, flow->node) && process->rank == flow->rank &&
            process->counters.net.failed_connects >
                (retrier ? retrier->counters.net.failed_connects : 0))
            retrier = process;
    if (!retrier)
        return 0;

    double idle_s = known(retrier->time.sleep_us)
                        ? seconds_of_us(retrier->time.sleep_us)
                        : seconds_between(retrier->start_us, retrier->end_us) -
                              seconds_of_us(counters_cpu_us(&retrier->counters));
    return fmin(fmax(idle_s, 0), (double)flow->traffic.failed_connects * LONGEST_RETRY_PAUSE_S);
}

/* What one rank lost on one server. One failure for each success is a client that tries IPv6 first.
 */
static double failing_s(const struct analysis *analysis, const struct flow_row *flow)
{
    const struct traffic *traffic = &flow->traffic;
    double trying_s = fmax(0, seconds_of_us(traffic->connect_us));

    if (flow->infrastructure > 0 || (flow->remote && !known(flow->port)) ||
        is_display_probe(flow->local, flow->port) ||
        traffic->failed_connects <= or_zero(traffic->connections))
        return 0;
    if (traffic->failed_connects >= analysis->config->min_failed_connects)
        return trying_s + retry_pauses_s(analysis, flow);
    return trying_s * 1000 >= analysis->config->slow_connect_ms ? trying_s : 0;
}

/* Failures on a server of the job's own, which came up in the end, are in no flow. */
static struct flow_row unlisted_failures(const struct profile *profile,
                                         const struct process_row *process)
{
    struct flow_row unlisted = {
        .node = process->node, .launch = process->launch, .rank = process->rank, .port = NONE};

    unlisted.traffic.connections =
        process->counters.net.connects - process->counters.net.failed_connects;
    unlisted.traffic.failed_connects = process->counters.net.failed_connects;
    TABLE_FOR_EACH (const struct flow_row, flow, &profile->flows)
        if (flow->traffic.failed_connects > 0 && flow->rank == process->rank &&
            text_equal(flow->node, process->node))
            unlisted.traffic.failed_connects =
                or_zero(unlisted.traffic.failed_connects - flow->traffic.failed_connects);
    return unlisted;
}

static void keep_worse(const struct analysis *analysis, struct flow_row flow,
                       struct flow_row *worst, double *worst_s)
{
    double seconds = failing_s(analysis, &flow);

    if (seconds > *worst_s) {
        *worst = flow;
        *worst_s = seconds;
    }
}

void check_failed_connects(struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    struct flow_row worst = {0};

    draft->seconds = 0;
    TABLE_FOR_EACH (const struct flow_row, flow, &profile->flows)
        keep_worse(analysis, *flow, &worst, &draft->seconds);
    TABLE_FOR_EACH (const struct process_row, process, &profile->processes)
        if (process->counters.net.failed_connects > 0 && !profile->flows.lossy &&
            !process_is_infrastructure(process))
            keep_worse(analysis, unlisted_failures(profile, process), &worst, &draft->seconds);
    if (draft->seconds == 0)
        return;

    double failed = (double)worst.traffic.failed_connects;
    draft->evidence.node = worst.node;
    draft->evidence.launch = worst.launch;
    draft->evidence.rank = worst.rank;
    draft->evidence.count = worst.traffic.failed_connects;
    draft->evidence.peer = draft->peer = address_with_port(worst.remote, worst.port);
    buffer_printf(&draft->message, "%s attempt%s to connect", units_count(failed).text,
                  units_plural(failed));
    if (draft->peer)
        buffer_printf(&draft->message, " to %s", draft->peer);
    buffer_printf(&draft->message, "%s refused or timed out.", failed == 1 ? " was" : " were");
    buffer_puts(
        &draft->advice,
        "Check that the address is right and that the service is up before the job needs it. "
        "Compute nodes often cannot reach the internet: download data beforehand.");
}
