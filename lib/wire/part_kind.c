#include "lib/wire/part_kind.h"

#include "lib/util/text.h"

const char *part_kind_name(enum part_kind kind)
{
    static const char *const names[] = {
        [PART_LOST] = "lost",
        [PART_PULSE] = "pulse",
        [PART_CHECKPOINT] = "checkpoint",
        [PART_FINAL] = "final",
    };

    return names[kind];
}

enum part_kind part_kind_parse(const char *name)
{
    enum part_kind kind = PART_FINAL;

    while (kind > PART_LOST && !text_equal(name, part_kind_name(kind)))
        kind--;
    return kind;
}

bool part_supersedes(enum part_kind kind, int64_t round, enum part_kind held_kind,
                     int64_t held_round)
{
    return kind > held_kind || (kind == held_kind && kind != PART_FINAL && round > held_round);
}
