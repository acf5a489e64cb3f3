/* `dcprof --complete OPTION`: the values that an option takes, one a line, for a shell. */
#pragma once

/* Prints nothing for an option with no fixed values. */
void completion_print(const char *option);
