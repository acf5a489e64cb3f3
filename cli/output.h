/* The output options that report, import, run and capture share.
 *
 *     static const struct option options[] = {{"mine", ...}, OUTPUT_LONG_OPTIONS, {0}};
 *     struct output_options output = {0};
 *
 *     while ((option = getopt_long(argc, argv, ":" OUTPUT_SHORT_OPTIONS, options, NULL)) != -1)
 *         if (option is mine) ...
 *         else if ((status = output_option(&output, option, argv)))
 *             return status;
 *     if ((status = output_check(&output)))
 *         return status;
 *     ... make the profile ...
 *     status = output_write(profile, &output);
 *
 * Each call returns an exit status, and has said on stderr what was wrong. */
#pragma once

#include <getopt.h>

#include "lib/profile/profile.h"
#include "lib/util/buffer.h"

enum output_format {
    OUTPUT_TEXT,
    OUTPUT_BRIEF,
    OUTPUT_JSON,
    OUTPUT_HTML,
    OUTPUT_CSV,
    OUTPUT_TRACE,
};

struct output_options {
    enum output_format format;
    const char *table;   /* for CSV */
    const char *process; /* show only this program */
    const char *path;    /* NULL for stdout */
    uint32_t sections;   /* shown in full; a bit for each */
};

/* getopt values, clear of any that a command would choose. */
enum {
    OUTPUT_OPTION_FORMAT = 0x4000, /* plus an output_format */
    OUTPUT_OPTION_PROCESS = 0x4100,
    OUTPUT_OPTION_SECTION,
    OUTPUT_OPTION_FULL,
};

#define OUTPUT_SHORT_OPTIONS "o:"
// clang-format off
#define OUTPUT_LONG_OPTIONS \
    {"brief", no_argument, NULL, OUTPUT_OPTION_FORMAT + OUTPUT_BRIEF}, \
    {"json", no_argument, NULL, OUTPUT_OPTION_FORMAT + OUTPUT_JSON}, \
    {"html", no_argument, NULL, OUTPUT_OPTION_FORMAT + OUTPUT_HTML}, \
    {"csv", required_argument, NULL, OUTPUT_OPTION_FORMAT + OUTPUT_CSV}, \
    {"trace", no_argument, NULL, OUTPUT_OPTION_FORMAT + OUTPUT_TRACE}, \
    {"process", required_argument, NULL, OUTPUT_OPTION_PROCESS}, \
    {"section", required_argument, NULL, OUTPUT_OPTION_SECTION}, \
    {"full", no_argument, NULL, OUTPUT_OPTION_FULL}, \
    {"output", required_argument, NULL, 'o'}
// clang-format on

#define OUTPUT_HELP                                                                    \
    "output (by default a one-screen report):\n"                                       \
    "  --brief            a few lines, as at the end of srun\n"                        \
    "  --section LIST     these in full: findings, steps, time, ranks, nodes,\n"       \
    "                     processes, libraries, network, peers, connections, files,\n" \
    "                     directories, mounts, lookups, syscalls\n"                    \
    "  --full             every section in full\n"                                     \
    "  --process NAME     only the processes with this command name\n"                 \
    "  --json             the whole profile; `dcprof schema` describes it\n"           \
    "  --html             the web page, as one file\n"                                 \
    "  --csv TABLE        one table, such as ranks or links, or a section's first\n"   \
    "  --trace            a timeline for ui.perfetto.dev\n"                            \
    "  -o, --output FILE  write to FILE instead of standard output\n"

/* Takes any result of getopt_long that the command has no use for, '?' and ':' too. */
int output_option(struct output_options *options, int option, char **argv);
/* Finds what would make output_write fail, before the work that it would waste. */
int output_check(const struct output_options *options);
/* Refuses to write over an input file; - is standard input. */
int output_check_input(const struct output_options *options, const char *input);
/* Finishes the profile, evaluates its findings unless it has some, and writes it. */
int output_write(struct profile *profile, const struct output_options *options);

/* Add the names that --section takes, and those that --csv does. */
void output_list_sections(struct words *names);
void output_list_tables(struct words *names);

/* The separate steps of output_write, for a command that writes something other than a profile. */
int output_prepare(struct profile *profile);
int output_deliver(const struct buffer *text, const char *path);
