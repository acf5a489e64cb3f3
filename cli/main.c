/* dcprof: picks the subcommand. */
#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/completion.h"
#include "cli/standard_output.h"
#include "lib/util/spelling.h"

#define ENTRY(name) extern const struct command name##_command;
#include "commands.inc"
#undef ENTRY

static const struct command *const commands[] = {
#define ENTRY(name) &name##_command,
#include "commands.inc"
    NULL,
};

static void print_overview(FILE *out)
{
    fputs("usage: dcprof COMMAND [OPTION]...\n\n"
          "Add --dcprof to srun, sbatch or salloc, then read what the job did.\n\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\nexample:\n  srun --dcprof -N3 ./solver\n  dcprof report 4127\n\n"
          "`dcprof COMMAND --help` gives a command's options and examples.\n",
          out);
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int start_command(const struct command *command, int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (is_help(argv[i])) {
            fputs(command->help, stdout);
            return EXIT_SUCCESS;
        }
    }
    return command->run(argc, argv);
}

static int dispatch(int argc, char **argv)
{
    if (argc == 0 || is_help(argv[0]) || strcmp(argv[0], "help") == 0) {
        print_overview(argc ? stdout : stderr);
        return argc ? EXIT_SUCCESS : EXIT_USAGE;
    }
    if (strcmp(argv[0], "--complete") == 0 && argc == 2) {
        completion_print(argv[1]);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[0], "--version") == 0) {
        puts("dcprof " DCPROF_VERSION);
        return EXIT_SUCCESS;
    }
    for (const struct command *const *command = commands; *command; command++)
        if (strcmp(argv[0], (*command)->name) == 0)
            return start_command(*command, argc, argv);
    for (const struct command *const *command = commands; *command; command++)
        if (spelling_distance(argv[0], (*command)->name) <= 2)
            return usage_error("no command '%s'; did you mean '%s'?", argv[0], (*command)->name);
    return usage_error("no command '%s'", argv[0]);
}

int main(int argc, char **argv)
{
    struct error error;

    /* Only the character set: numbers in results must not follow the locale. */
    setlocale(LC_CTYPE, "");
    standard_output_open();

    int status = dispatch(argc - 1, argv + 1);
    return standard_output_finish(&error) < 0 ? command_failed(&error) : status;
}
