/* A subcommand of dcprof. cmd_NAME.c defines `NAME_command`, and the build finds it. */
#pragma once

#include "lib/util/error.h"

enum {
    EXIT_USAGE = 2 /* beside EXIT_SUCCESS and EXIT_FAILURE */
};

struct command {
    const char *name;
    const char *summary;               /* one line, for `dcprof --help` */
    const char *help;                  /* usage, options and examples, for `dcprof NAME --help` */
    int (*run)(int argc, char **argv); /* argv[0] is the command's name */
};

/* Says what is wrong with the command line and where help is. Returns EXIT_USAGE. */
int usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The same for getopt_long's '?' and ':'. Start the option string with ':'. */
int option_error(int result, char **argv);
/* Says why the command failed. Returns EXIT_FAILURE. */
int command_failed(const struct error *error);
