/* Findings as paragraphs. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/render/terminal.h"

enum finding_detail {
    FINDINGS_BRIEF,  /* the first few, with the first sentence of their advice */
    FINDINGS_SCREEN, /* the first few whole, then some more without advice */
    FINDINGS_FULL,   /* all, with their evidence */
};

void finding_list_write(const struct profile *profile, enum finding_detail detail,
                        struct terminal *terminal);
