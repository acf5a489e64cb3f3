/* One line on stderr for each message, after the program's name. Control characters are escaped,
 * so that users' text can neither forge a line nor drive a terminal. */
#pragma once

#include <stdbool.h>

/* Daemons ask for timestamps. Without this call the name is "dcprof". */
void log_init(const char *program, bool timestamps);
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
