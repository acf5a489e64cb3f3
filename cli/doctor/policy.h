/* Checks the lists in [plugin]. A misspelt word matches nothing, so jobs would go unprofiled
 * without any error. */
#pragma once

#include "cli/doctor/check.h"

enum verdict check_policy(const struct installation *here, struct diagnosis *diagnosis);
