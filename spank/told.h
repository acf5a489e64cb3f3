/* Remembers, between the steps of one allocation, what its user has been told already. Each mark is
 * an empty file in /tmp. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum told {
    TOLD_NO_SUMMARY,  /* why there is none; later steps then neither wait nor say it again */
    TOLD_SUMMARY,     /* that of one of a batch script's first steps */
    TOLD_ONLY_FAILED, /* that from now on only the steps that fail print theirs */
    TOLD_FAILURE,     /* the summary of such a step */
    TOLD_NO_MORE,     /* that even those no longer do */
    TOLD_KINDS
};

/* Counts one more telling, or returns false if there have been enough. Steps that run side by side
 * may call it at once, but only ever as the job's user. */
bool told_add(uint32_t job_id, enum told what);
bool told_has(uid_t uid, uint32_t job_id, enum told what);
void told_clear(uid_t uid, uint32_t job_id);
