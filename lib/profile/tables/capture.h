/* How a live packet capture went. */
#pragma once

#include "lib/profile/table.h"

// clang-format off
#define CAPTURE_THREAD_COLUMNS(X) \
    X(TEXT, interface, KEY, "", "The network interface.") \
    X(INT, thread, KEY, "", "The thread, from 0; both directions of a connection go to one.") \
    X(INT, accepted, SUM, "", "Packets that it counted, over all pauses.") \
    X(INT, dropped, SUM, "", "Packets that the kernel dropped because its buffer was full.")
// clang-format on

DECLARE_ROW(capture_thread_row, CAPTURE_THREAD_COLUMNS);

#define CAPTURE_TABLES(X) X(capture_threads, capture_thread_row)
