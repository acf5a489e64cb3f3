/* Marker files, by which the steps of one allocation count the messages that they have printed.
 * Each is an empty file in /tmp, and stands for one message of its kind. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum marker_kind {
    MARKER_NO_SUMMARY,  /* why there is none; later steps then neither wait nor say it again */
    MARKER_SUMMARY,     /* that of one of a batch script's first steps */
    MARKER_ONLY_FAILED, /* that from now on only the steps that fail print theirs */
    MARKER_FAILURE,     /* the summary of such a step */
    MARKER_NO_MORE,     /* that even those no longer do */
    MARKER_KINDS
};

/* Returns whether a message of this kind may still be printed, and counts it if so. Parallel steps
 * may call it at once. Never call it as root: it writes to /tmp. */
bool marker_add(uint32_t job_id, enum marker_kind kind);
bool marker_has(uid_t uid, uint32_t job_id, enum marker_kind kind);
void marker_clear(uid_t uid, uint32_t job_id);
