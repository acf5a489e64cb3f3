/* Copies of the database. Both check what they copy, and leave the target alone on failure. */
#pragma once

#include "lib/util/error.h"

/* One consistent moment of the database, while the server goes on using it. */
int store_backup(const char *database, const char *backup, struct error *error);
/* The server must not be running. Links in the backup are dropped: they may have been revoked. */
int store_restore(const char *database, const char *backup, struct error *error);
