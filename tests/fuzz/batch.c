/* An upload as the server takes it: read, turned into live events, and assembled into a step. */
#include "lib/wire/assembly.h"
#include "lib/wire/pulse.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct batch batch;
    struct error error;

    if (batch_read((struct json_slice){(const char *)data, size}, &batch, &error) == 0) {
        for (size_t i = 0; i < batch.count; i++)
            free(pulse_describe(batch.parts[i].profile));
        fuzz_round_trip(assembly_of_batch(&batch));
    }
    batch_free(&batch);
    return 0;
}
