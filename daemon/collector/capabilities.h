/* Dropping the capabilities that the collector does not need. */
#pragma once

#include "lib/util/error.h"

/* Keeps only those that BPF takes. No program that this process runs can gain more. */
int capabilities_drop(struct error *error);
