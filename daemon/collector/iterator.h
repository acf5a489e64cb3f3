/* Running a BPF iterator program, and reading what it writes. */
#pragma once

#include <bpf/libbpf.h>

#include "daemon/collector/step.h"
#include "lib/util/buffer.h"

typedef void (*record_visitor)(struct step *step, const void *record);

/* Appends all that the program writes to `out`. */
int iterator_run(struct bpf_link *link, struct buffer *out, struct error *error);
/* For a program whose records begin with an event_header and all have this size, of up to 16 KiB.
 * Memory use is fixed, and no bpf_seq_write fails for lack of room. Records of ended steps are
 * skipped. This drains the event ring where needed, so that step_process works in `visit`. */
int iterator_visit(struct collector *collector, struct bpf_link *link, size_t size,
                   record_visitor visit, struct error *error);
