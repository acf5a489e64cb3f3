/* A few words for each rule, for lists that have no room for a finding's message. */
#pragma once

/* NULL for a rule that this release does not know. */
const char *finding_title(const char *id);
