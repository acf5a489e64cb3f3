/* [sampling]: the time and node layers. */
#pragma once

#define SAMPLING_KEYS(X) X(INT, rate_hz, "49", "CPU samples a second on each CPU.")
