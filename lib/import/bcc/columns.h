/* The columns that the tools print, and how each is read. */
#pragma once

#include "lib/import/bcc/row.h"

struct bcc_column {
    const char *name;
    bool (*parse)(struct span field, struct bcc_row *row); /* NULL for COMM and QUERY */
    enum bcc_tool tool;                                    /* the one tool that prints it */
};

/* NULL if there is none of that name. */
const struct bcc_column *bcc_column_named(struct span name);
