/* An strace log. Form feeds cut it into the logs that -ff would write for tasks 1 to 3. */
#include "lib/util/alloc.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *const names[] = {"trace.1", "trace.2", "trace.3"};
    struct span pieces[ARRAY_SIZE(names)], rest = fuzz_span(data, size);
    size_t count = 0;

    do {
        pieces[count++] = span_before(rest, "\f");
        rest = span_after(rest, "\f");
    } while (count < ARRAY_SIZE(names) && !span_empty(rest));
    fuzz_import(&strace_format, pieces, names, count);
    return 0;
}
