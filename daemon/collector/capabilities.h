/* Dropping the capabilities that the collector does not need. */
#pragma once

#include <stdint.h>

#include "lib/util/error.h"

/* Keeps what BPF takes and, if they are held, those in `also` (1 << CAP_X each). No program that
 * this process runs can gain more. */
int capabilities_drop(uint64_t also, struct error *error);
