/* [findings]: the thresholds of the rules. */
#pragma once

#define FINDINGS_KEYS(X) \
    X(REAL, min_lost_percent, "2", "A finding that cost less of the run than this stays quiet.")
