/* Liveness, and figures in Prometheus's text format. */
#include <inttypes.h>

#include "lib/util/alloc.h"
#include "server/routes/handlers.h"
#include "server/store/upkeep.h"

void handle_health(struct request *request)
{
    buffer_puts(&request->reply.body, "{\"status\":\"ok\",\"version\":\"" DCPROF_VERSION "\"}\n");
}

static void describe(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP dcprof_%s %s\n# TYPE dcprof_%s %s\n", name, help, name, type);
}

static void sample(struct buffer *out, const char *name, const char *type, const char *help,
                   int64_t value)
{
    describe(out, name, type, help);
    buffer_printf(out, "dcprof_%s %" PRId64 "\n", name, value);
}

void handle_metrics(struct request *request)
{
    const struct metrics *metrics = &request->server->metrics;
    struct buffer *out = &request->reply.body;
    struct store_gauges gauges;
    struct error error;

    if (store_read_gauges(request->server->store, &gauges, &error) < 0) {
        refuse_for_now(request, &error);
        return;
    }
#define AS_SAMPLE(name, help) sample(out, #name "_total", "counter", help, metrics->name);
    SERVER_COUNTERS(AS_SAMPLE)
    sample(out, "connections", "gauge", "Open connections.", metrics->connections);
    sample(out, "waits", "gauge", "Live streams and requests that wait.", metrics->waits);
    sample(out, "uploads", "gauge", "Uploads that are being decoded or stored, or queue for that.",
           metrics->uploads);
    sample(out, "database_bytes", "gauge", "The database's space in use.", gauges.bytes);
    sample(out, "running_steps", "gauge", "Steps that have not ended.", gauges.running_steps);
    sample(out, "pending_merges", "gauge", "Jobs that are due to be merged.", gauges.due_merges);
    sample(out, "pending_forwards", "gauge", "Profiles yet to be forwarded.",
           gauges.due_deliveries);

    describe(out, "responses_total", "counter", "Responses, by HTTP status.");
    for (size_t status = 0; status < ARRAY_SIZE(metrics->responses); status++)
        if (metrics->responses[status] || status == 200 || status == 401 || status == 503)
            buffer_printf(out, "dcprof_responses_total{code=\"%zu\"} %" PRId64 "\n", status,
                          (int64_t)metrics->responses[status]);
}
