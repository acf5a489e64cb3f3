/* Follows a BCC log by its name, and reads each whole line once. The file may appear later, be
 * renamed and replaced, or be truncated; it may also be a named pipe. */
#pragma once

#include "lib/import/bcc/bcc.h"

struct log_follower *follower_create(const char *path, enum bcc_tool tool, struct bcc_node *node);
void follower_destroy(struct log_follower *follower);
/* Reads what is new, and returns whether there was any. Each error is logged once. */
bool follower_poll(struct log_follower *follower);
