/* The collector's view of the two arrays that all BPF programs share (bpf/common/member.bpf.h). */
#pragma once

#include "daemon/collector/loader.h"
#include "daemon/collector/state.h"

/* After a failure, call shared_maps_close. */
int shared_maps_open(struct shared_maps *maps, const struct loader *loader, struct error *error);
void shared_maps_close(struct shared_maps *maps);
