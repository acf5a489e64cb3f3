/* Parts on disk, one file each, until the server has them. Files appear whole or not at all, and
 * end with a checksum. Later releases must read this format. */
#pragma once

#include "daemon/reporter/packed_part.h"
#include "lib/util/error.h"

typedef void spool_visitor(const struct part_source *source, struct packed_part *part,
                           void *context);

/* Refuses a folder in which others could forge or read a part. */
int spool_check(const char *folder, struct error *error);
/* Hands over every part, with its body, oldest first. Damaged files are logged and removed; those
 * of a later release are left alone. */
void spool_scan(const char *folder, spool_visitor *visit, void *context);

int spool_write(const char *folder, const struct part_source *source,
                const struct packed_part *part, struct error *error);
/* Returns a copy of `part` that has its body. */
struct packed_part *spool_read(const char *folder, const struct part_source *source,
                               const struct packed_part *part, struct error *error);
void spool_remove(const char *folder, const struct part_source *source,
                  const struct packed_part *part);
/* The room that the part's file takes. */
size_t spool_footprint(const struct packed_part *part);
