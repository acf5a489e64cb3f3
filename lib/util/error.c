#include "lib/util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static int compose(struct error *error, const char *cause, const char *format, va_list arguments)
{
    int saved_errno = errno;
    struct error composed;
    size_t length = (size_t)vsnprintf(composed.text, sizeof composed.text, format, arguments);

    if (cause && length < sizeof composed.text)
        snprintf(composed.text + length, sizeof composed.text - length, ": %s", cause);
    *error = composed;
    errno = saved_errno;
    return -1;
}

#define DEFINE_ERROR_CALL(name, cause)                     \
    int name(struct error *error, const char *format, ...) \
    {                                                      \
        va_list arguments;                                 \
        va_start(arguments, format);                       \
        compose(error, cause, format, arguments);          \
        va_end(arguments);                                 \
        return -1;                                         \
    }

DEFINE_ERROR_CALL(error_set, NULL)
DEFINE_ERROR_CALL(error_errno, strerror(errno))
DEFINE_ERROR_CALL(error_prefix, error->text)
