/* Recognising a library by the start of its file name. The longest match wins. */
#pragma once

#include "bpf/time/time.h"
#include "lib/config/config.h"

/* Fills the BPF map of prefixes: ours, then the site's. */
int library_kinds_load(int map, const struct sampling_config *config, struct error *error);
/* As in the libraries table. */
const char *library_kind_name(enum library_kind kind);
