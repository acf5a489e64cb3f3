#include "cli/command.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/log.h"

int usage_error(const char *format, ...)
{
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log_line("%s (see --help)", message);
    return EXIT_USAGE;
}

int option_error(int result, char **argv)
{
    const char *word = argv[optind - 1];

    if (result == ':')
        return usage_error("%s needs a value", word);
    if (optopt && strncmp(word, "--", 2) != 0)
        return usage_error("%s has no option -%c", argv[0], optopt);
    return usage_error("%s has no option %s", argv[0], word);
}

int command_failed(const struct error *error)
{
    log_line("%s", error->text);
    return EXIT_FAILURE;
}
