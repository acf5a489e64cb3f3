/* Lists of CPUs as the kernel writes them, such as 0-3,8. */
#pragma once

/* 0 for NULL, or for a list that cannot be read. */
int cpu_list_count(const char *list);
/* For the caller to free; NULL if none of the mask's first `cpu_count` bits is set. */
char *cpu_list_format(const unsigned long long *mask, int cpu_count);
