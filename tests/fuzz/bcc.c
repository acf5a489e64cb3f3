/* A BCC log, a line at a time and with no header assumed, as dcprof-gather reads one. */
#include "lib/import/bcc/bcc.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bcc_log log = {.node = bcc_node_create("n1", 0), .expected = size % BCC_TOOL_COUNT};
    struct span text = fuzz_span(data, size);

    bcc_format.recognises(text);
    for (struct line line; input_split_line(&text, &line);)
        bcc_log_read(&log, &line);
    fuzz_imported(bcc_node_profile(log.node), size);
    bcc_node_destroy(log.node);
    return 0;
}
