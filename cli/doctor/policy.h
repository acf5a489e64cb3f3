/* The words of [plugin]. One that is misspelt matches nothing, and jobs go quietly unprofiled. */
#pragma once

#include "cli/doctor/check.h"

enum verdict check_policy(const struct installation *here, struct diagnosis *diagnosis);
