/* The command line of Apptainer or Singularity: what the container may see and do. */
#pragma once

#include "lib/config/runtime.h"

enum {
    COMMAND_MAX_WORDS = 1200 /* `binds` fits whole */
};

/* Ends with NULL. The words last until the exec. */
struct command_line {
    const char *words[COMMAND_MAX_WORDS + 1];
    int count;
};

void command_add(struct command_line *command, const char *word);
/* Everything up to and including dcprofd's name. The caller has checked the paths of the CA, the
 * token and, if it is to be bound, the spool. */
void container_add_command(struct command_line *command, const struct config *config,
                           const char *config_path, const struct runtime_paths *paths,
                           bool with_spool);
