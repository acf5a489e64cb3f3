/* Remembers, between the steps of one allocation, that its user has been told why there is no
 * summary. Later steps then neither wait nor say it again. The mark is an empty file in /tmp. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Only ever called as the job's user. */
void told_set(uint32_t job_id);
bool told_is_set(uid_t uid, uint32_t job_id);
void told_clear(uid_t uid, uint32_t job_id);
