/* Tells the kernel which tracepoint or iterator each program is for.
 *
 * To find that out, libbpf would read and search all of the kernel's BTF again for each object,
 * while the job's tasks wait. kernel_types.c has the numbers already. */
#pragma once

#include <bpf/libbpf.h>

/* Call once, before any object is opened. */
void attach_points_register(void);
/* Call between an object's open and load. */
void attach_points_use(struct bpf_object *object);
