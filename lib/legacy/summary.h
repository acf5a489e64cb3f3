/* A process as the original profiler describes it. */
#pragma once

#include "lib/legacy/legacy.h"
#include "lib/util/json.h"

struct summary {
    const struct process_row *process;
    int64_t rank; /* NONE where processes of several nodes were summed */
};

struct summaries {
    struct summary *items; /* by rank and pid; for the caller to free */
    size_t count;
};

struct summaries summaries_of(const struct legacy_source *source);
const char *summary_name(const struct summary *summary);
void summary_write_text(const struct summary *summary, struct buffer *out);
struct json_object *summary_to_json(const struct summary *summary);
