/* A failure's explanation, written for the person who has to fix it. Functions that can fail take a
 * `struct error *` last and return -1 or NULL. Each call here returns -1 and leaves errno alone. */
#pragma once

struct error {
    char text[512];
};

int error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Appends ": " and errno's description. */
int error_errno(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Puts context, and ": ", before the text that is already there. */
int error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
