/* Every route. The OpenAPI description is made from this table. */
#include "server/routes/handlers.h"

#define JSON "application/json"
#define HTML "text/html; charset=utf-8"
#define ONE_JOB "job cluster run"
#define WINDOW "since until limit"

// clang-format off
const struct route route_table[] = {
    {"POST", "/api/v1/jobs/{id}/steps/{step}", ACCESS_REPORTER, handle_upload, "", JSON,
     "Upload a batch of parts. Idempotent, and answered only once it is durable."},
    {"GET", "/api/v1/jobs", ACCESS_VIEWER, handle_list,
     "mine all user name state outcome since until node mount finding cluster q sort limit cursor",
     JSON, "A page of the jobs that the caller may see."},
    {"GET", "/api/v1/jobs/{id}", ACCESS_VIEWER, handle_profile, "cluster run wait", JSON,
     "A job's profile: the merge of its steps."},
    {"GET", "/api/v1/jobs/{id}/steps/{step}", ACCESS_VIEWER, handle_profile, "cluster run wait", JSON,
     "A step's profile."},
    {"GET", "/api/v1/jobs/{id}/live", ACCESS_VIEWER, handle_live, "cluster run wait node after",
     "text/event-stream", "The pulses of a job's nodes, as server-sent events."},
    {"GET", "/api/v1/me", ACCESS_VIEWER, handle_me, "job", JSON,
     "Who the caller is."},

    {"POST", "/api/v1/links", ACCESS_COMMAND, handle_create_link, ONE_JOB " lifetime", JSON,
     "Make a browser link: to one job, or without one to all that the caller may see."},
    {"GET", "/api/v1/links", ACCESS_COMMAND, handle_list_links, "", JSON,
     "The links that the caller made, and those to the caller's jobs."},
    {"DELETE", "/api/v1/links", ACCESS_COMMAND, handle_revoke_links, ONE_JOB, JSON,
     "Revoke the links to a job, or without one the caller's logins."},
    {"DELETE", "/api/v1/links/{link}", ACCESS_COMMAND, handle_revoke_links, "", JSON,
     "Revoke one link."},

    {"GET", "/api/v1/site/load", ACCESS_STAFF, handle_site_load, "mount node " WINDOW, JSON,
     "Who loaded a mount or a node in a window, and its latency against the week before."},
    {"GET", "/api/v1/site/mounts", ACCESS_STAFF, handle_site_mounts, WINDOW, JSON,
     "The mounts that jobs spent most time in."},
    {"GET", "/api/v1/site/nodes", ACCESS_STAFF, handle_site_nodes, WINDOW, JSON,
     "The nodes that keep straggling or retransmitting."},

    {"GET", "/", ACCESS_ANYONE, handle_page, "", HTML, "The page of the caller's jobs."},
    {"GET", "/jobs/{id}", ACCESS_ANYONE, handle_page, "", HTML, "A job's page."},
    {"GET", "/site", ACCESS_ANYONE, handle_page, "", HTML, "The site view's page."},
    {"GET", "/assets/{name}", ACCESS_ANYONE, handle_asset, "", "application/octet-stream",
     "A file that the pages use."},

    {"GET", "/api/get/all", ACCESS_VIEWER, handle_legacy, ONE_JOB, JSON,
     "As the original profiler: every process that used TCP."},
    {"GET", "/api/get/{rank}/{pid}", ACCESS_VIEWER, handle_legacy, ONE_JOB, JSON,
     "As the original profiler: one process."},
    {"GET", "/api/get/{name}", ACCESS_VIEWER, handle_legacy, ONE_JOB, JSON,
     "As the original profiler: the processes of one name."},
    {"GET", "/legacy", ACCESS_ANYONE, handle_legacy_root, "", HTML, "Redirects to /legacy/."},
    {"GET", "/legacy/", ACCESS_VIEWER, handle_legacy, ONE_JOB, HTML,
     "The original profiler's page of all processes."},
    {"GET", "/legacy/names", ACCESS_VIEWER, handle_legacy, ONE_JOB, HTML, "Its page of their names."},
    {"GET", "/legacy/{name}", ACCESS_VIEWER, handle_legacy, ONE_JOB, HTML, "Its page for one name."},

    {"GET", "/healthz", ACCESS_ANYONE, handle_health, "", JSON, "Whether the server is alive."},
    {"GET", "/metrics", ACCESS_ANYONE, handle_metrics, "", "text/plain; version=0.0.4; charset=utf-8",
     "Figures for Prometheus, with no job or user labels."},
    {"GET", "/api/v1/openapi.json", ACCESS_ANYONE, handle_openapi, "", JSON, "This description."},
    {"GET", "/api/v1/schema.json", ACCESS_ANYONE, handle_schema, "", JSON,
     "The JSON Schema of profiles and parts."},
    {0},
};
// clang-format on
