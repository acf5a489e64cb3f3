#include "cli/standard_output.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/file.h"

static int first_failure;

static ssize_t write_and_remember(void *unused, const char *data, size_t length)
{
    (void)unused;
    if (file_write_fd(STDOUT_FILENO, data, length) == 0)
        return (ssize_t)length;
    first_failure = first_failure ?: errno;
    return 0;
}

void standard_output_open(void)
{
    stdout =
        allocated(fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_and_remember}));
    setvbuf(stdout, NULL, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, 0);
}

int standard_output_finish(struct error *error)
{
    fflush(stdout);
    errno = first_failure;
    return first_failure ? error_errno(error, "cannot write the result") : 0;
}
