#include "lib/import/capture/packet.h"

#include <endian.h>
#include <string.h>

#include "lib/import/capture/headers.h"

enum {
    TCP_HEADER_BYTES = 20
};

/* An address as two words, which are compared and hashed without a trip through memory. */
struct end {
    uint64_t address[2];
    uint16_t port;
};

static inline struct end read_end(const uint8_t *ip, const uint8_t *tcp, int place)
{
    struct end end = {.port = read16(tcp + 2 * place)};
    uint32_t ipv4;

    if (ip[0] >> 4 == 6) {
        memcpy(&end.address[0], ip + 8 + 16 * place, sizeof end.address[0]);
        memcpy(&end.address[1], ip + 16 + 16 * place, sizeof end.address[1]);
    } else {
        memcpy(&ipv4, ip + 12 + 4 * place, sizeof ipv4);
        end.address[1] = htobe64(UINT64_C(0xffff) << 32 | be32toh(ipv4));
    }
    return end;
}

static uint64_t mix(uint64_t value)
{
    unsigned __int128 product = (unsigned __int128)value * UINT64_C(0x9e3779b97f4a7c15);

    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static uint64_t hash_end(struct end end)
{
    return mix(mix(end.address[0] + end.port) ^ end.address[1]);
}

static bool comes_after(struct end a, struct end b)
{
    if (a.address[0] != b.address[0])
        return a.address[0] > b.address[0];
    return a.address[1] != b.address[1] ? a.address[1] > b.address[1] : a.port > b.port;
}

static void set_key(struct segment *segment, const uint8_t *ip, const uint8_t *tcp)
{
    struct end sender = read_end(ip, tcp, 0), receiver = read_end(ip, tcp, 1);
    int from = comes_after(sender, receiver);

    memcpy(segment->key.addresses[from], sender.address, sizeof sender.address);
    memcpy(segment->key.addresses[!from], receiver.address, sizeof receiver.address);
    segment->key.ports[from] = sender.port;
    segment->key.ports[!from] = receiver.port;
    segment->from = (uint8_t)from;
    segment->hash = (uint32_t)mix(hash_end(sender) + hash_end(receiver));
}

bool packet_decode(struct packet_decoder *decoder, const struct packet *packet,
                   struct segment *segment)
{
    struct cursor cursor = {packet->data, packet->captured, packet->length, .decoder = decoder};

    if (!headers_find_tcp(&cursor, packet->link_type))
        return false;

    const uint8_t *tcp = cursor.at;
    int header_bytes = (tcp[12] >> 4) * 4;
    if (header_bytes < TCP_HEADER_BYTES || header_bytes > cursor.length) {
        decoder->omission = (struct omission){.kind = OMITTED_MALFORMED};
        return false;
    }
    set_key(segment, cursor.ip, tcp);
    segment->time_ns = packet->time_ns;
    segment->sequence = (uint32_t)read16(tcp + 4) << 16 | read16(tcp + 6);
    segment->payload_bytes = (uint32_t)(cursor.length - header_bytes);
    segment->flags = tcp[13];
    return true;
}
