/* A profile or a part as the server gets it: read, merged with itself and as a step, and written.
 */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct profile *profile = profile_read_json((const char *)data, size, &error);

    if (!profile)
        return 0;

    struct profile *job = profile_create();
    profile_merge(profile, profile_copy(profile));
    profile_finish(profile);
    profile_add_step(job, profile);
    fuzz_round_trip(job);
    return 0;
}
