/* Linked into every sanitized program, because the daemons start with a fixed environment. */
#include <sanitizer/asan_interface.h>

/* UBSan shares the runtime, and so the log. */
__attribute__((visibility("default"))) const char *__asan_default_options(void) /* NOLINT */
{
    return "log_path=/var/tmp/dcprof-sanitizer:log_exe_name=1:handle_abort=1";
}
