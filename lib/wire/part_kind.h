/* The kinds of part. A part is one node's profile of a step so far. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In rising order of worth. The server's database stores these numbers, so they must not change.
 * The spool and the collector's frames have numbers of their own, and convert. */
enum part_kind {
    PART_LOST = 0,       /* has no figures; says why no final part will come */
    PART_PULSE = 1,      /* has only job, quality, totals, nodes and devices */
    PART_CHECKPOINT = 2, /* has every table, while the step runs */
    PART_FINAL = 3,      /* has every table, after the step has ended */
};

/* The word in a part's JSON and in the name of its spool file. */
const char *part_kind_name(enum part_kind kind);
/* PART_LOST for an unknown name. */
enum part_kind part_kind_parse(const char *name);

/* Whether a node's part should replace the one held: a greater kind does, whatever its round, and
 * so does a later round of the same kind. The first final part is never replaced. */
bool part_supersedes(enum part_kind kind, int64_t round, enum part_kind held_kind,
                     int64_t held_round);
