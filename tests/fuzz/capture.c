/* A pcap or pcapng file, and the same bytes as one frame, where ASan sees a read past its end. */
#include "lib/import/capture/packet.h"
#include "lib/import/capture/savefile.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span bytes = fuzz_span(data, size);
    struct segment segment;

    if (savefile_recognises(bytes))
        fuzz_import(&capture_format, &bytes, (char *[]){"traffic.pcap"}, 1);
    else if (size > 0)
        packet_decode(&(struct packet_decoder){0},
                      &(struct packet){data + 1, size - 1, size + 100, data[0], 0}, &segment);
    return 0;
}
