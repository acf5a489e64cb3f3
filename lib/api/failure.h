/* Where the library's calls leave the text for dcprof_error. */
#pragma once

#include "lib/util/error.h"

extern _Thread_local struct error api_failure;
