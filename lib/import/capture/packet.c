#include "lib/import/capture/packet.h"

#include <endian.h>
#include <linux/if_ether.h>
#include <netinet/in.h>
#include <string.h>

#include "lib/util/alloc.h"

enum {
    IPV4_HEADER_BYTES = 20,
    IPV6_HEADER_BYTES = 40,
    TCP_HEADER_BYTES = 20,
    TCP_NEEDED_BYTES = 14, /* up to the flags */
    VXLAN_PORT = 4789,
    MAX_LAYERS = 16,
    BY_IP_VERSION = -1,
};

/* A link type's number is the one in files, which is not always libpcap's DLT. */
static const struct link {
    uint32_t type;
    uint32_t header_bytes;
    int protocol_at; /* where its EtherType is */
} links[] = {
    {1, 14, 12},             /* Ethernet */
    {113, 16, 14},           /* Linux cooked */
    {276, 20, 0},            /* Linux cooked v2 */
    {101, 0, BY_IP_VERSION}, /* raw */
    {12, 0, BY_IP_VERSION},  /* raw, as a DLT */
    {14, 0, BY_IP_VERSION},  /* raw, as OpenBSD's DLT */
    {228, 0, BY_IP_VERSION}, /* IPv4 */
    {229, 0, BY_IP_VERSION}, /* IPv6 */
    {0, 4, BY_IP_VERSION},   /* BSD loopback */
    {108, 4, BY_IP_VERSION}, /* OpenBSD loopback */
    {242, 44, 40},           /* IP over InfiniBand */
    {104, 4, 2},             /* Cisco HDLC */
};

/* What is left of a frame, and what comes next in it. */
struct cursor {
    const uint8_t *at;
    int64_t captured, length;
    int protocol;      /* an EtherType, or AFTER_IP plus an IP protocol */
    const uint8_t *ip; /* the innermost IP header */
};

enum {
    AFTER_IP = 0x10000,
    NOT_TCP = -2,
    UNREADABLE = -3,
};

static uint16_t read16(const uint8_t *at)
{
    return (uint16_t)(at[0] << 8 | at[1]);
}

/* Each peel_ function passes over one header, and gives the protocol of what follows. */
static int advance(struct cursor *cursor, int64_t bytes, int protocol)
{
    cursor->at += bytes <= cursor->captured ? bytes : 0;
    cursor->captured -= bytes;
    cursor->length -= bytes;
    return cursor->captured < 0 ? UNREADABLE : protocol;
}

static int peel_typed(struct cursor *cursor, int64_t bytes, int protocol_at)
{
    if (cursor->captured < bytes)
        return UNREADABLE;
    return advance(cursor, bytes, protocol_at < 0 ? protocol_at : read16(cursor->at + protocol_at));
}

/* A length of 0 is BIG TCP or segmentation offload: then only the frame's own length tells. */
static void take_ip_length(struct cursor *cursor, uint16_t stated, int header_bytes)
{
    cursor->ip = cursor->at;
    if (stated > 0)
        cursor->length = stated + header_bytes;
}

static int peel_ipv4(struct cursor *cursor)
{
    const uint8_t *ip = cursor->at;

    if (cursor->captured < IPV4_HEADER_BYTES || ip[0] >> 4 != 4 ||
        (ip[0] & 15) * 4 < IPV4_HEADER_BYTES)
        return UNREADABLE;
    if (read16(ip + 6) & 0x3fff)
        return ip[9] == IPPROTO_TCP ? UNREADABLE : NOT_TCP;
    take_ip_length(cursor, read16(ip + 2), 0);
    return advance(cursor, (ip[0] & 15) * 4, AFTER_IP + ip[9]);
}

static int peel_ipv6(struct cursor *cursor)
{
    const uint8_t *ip = cursor->at;

    if (cursor->captured < IPV6_HEADER_BYTES || ip[0] >> 4 != 6)
        return UNREADABLE;
    take_ip_length(cursor, read16(ip + 4), IPV6_HEADER_BYTES);
    return advance(cursor, IPV6_HEADER_BYTES, AFTER_IP + ip[6]);
}

/* Headers that come between IP and TCP, and tunnels. */
static int peel_ip_payload(struct cursor *cursor)
{
    const uint8_t *at = cursor->at;

    if (cursor->captured < 8)
        return NOT_TCP;
    switch (cursor->protocol - AFTER_IP) {
    case IPPROTO_HOPOPTS:
    case IPPROTO_ROUTING:
    case IPPROTO_DSTOPTS:
        return advance(cursor, (at[1] + 1) * 8, AFTER_IP + at[0]);
    case IPPROTO_AH:
        return advance(cursor, (at[1] + 2) * 4, AFTER_IP + at[0]);
    case IPPROTO_FRAGMENT:
        if (read16(at + 2) & 0xfff9)
            return at[0] == IPPROTO_TCP ? UNREADABLE : NOT_TCP;
        return advance(cursor, 8, AFTER_IP + at[0]);
    case IPPROTO_IPIP:
    case IPPROTO_IPV6:
        return BY_IP_VERSION;
    case IPPROTO_GRE: /* each of three flags adds a word */
        return advance(cursor, 4 + 4 * __builtin_popcount(at[0] & 0xb0), read16(at + 2));
    case IPPROTO_UDP:
        return read16(at + 2) == VXLAN_PORT ? advance(cursor, 16, ETH_P_TEB) : NOT_TCP;
    default:
        return NOT_TCP;
    }
}

static int peel(struct cursor *cursor)
{
    switch (cursor->protocol) {
    case ETH_P_IP:
        return peel_ipv4(cursor);
    case ETH_P_IPV6:
        return peel_ipv6(cursor);
    case BY_IP_VERSION:
        if (cursor->captured < 1)
            return UNREADABLE;
        return *cursor->at >> 4 == 4 ? ETH_P_IP : *cursor->at >> 4 == 6 ? ETH_P_IPV6 : NOT_TCP;
    case ETH_P_8021Q:
    case ETH_P_8021AD:
    case ETH_P_QINQ1:
        return peel_typed(cursor, 4, 2);
    case ETH_P_TEB:
        return peel_typed(cursor, ETH_HLEN, 12);
    case ETH_P_PPP_SES:
        return peel_typed(cursor, 8, BY_IP_VERSION);
    case ETH_P_MPLS_UC:
        if (cursor->captured < 4)
            return UNREADABLE;
        return advance(cursor, 4, cursor->at[2] & 1 ? BY_IP_VERSION : ETH_P_MPLS_UC);
    default:
        return cursor->protocol >= AFTER_IP ? peel_ip_payload(cursor) : NOT_TCP;
    }
}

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

static enum packet_kind decode_tcp(const struct cursor *cursor, struct segment *segment)
{
    const uint8_t *tcp = cursor->at;

    if (cursor->captured < TCP_NEEDED_BYTES)
        return PACKET_UNREADABLE;

    int header_bytes = (tcp[12] >> 4) * 4;
    if (header_bytes < TCP_HEADER_BYTES || header_bytes > cursor->length)
        return PACKET_UNREADABLE;
    set_key(segment, cursor->ip, tcp);
    segment->sequence = (uint32_t)read16(tcp + 4) << 16 | read16(tcp + 6);
    segment->payload_bytes = (uint32_t)(cursor->length - header_bytes);
    segment->flags = tcp[13];
    return PACKET_TCP;
}

enum packet_kind packet_decode(const struct packet *packet, struct segment *segment)
{
    struct cursor cursor = {packet->data, packet->captured, packet->length, 0, NULL};
    const struct link *link = links;

    while (link->type != packet->link_type)
        if (++link == links + ARRAY_SIZE(links))
            return PACKET_UNKNOWN_LINK;

    segment->time_ns = packet->time_ns;
    cursor.protocol = peel_typed(&cursor, link->header_bytes, link->protocol_at);
    for (int layer = 0; layer < MAX_LAYERS && cursor.protocol != NOT_TCP; layer++) {
        if (cursor.protocol == UNREADABLE)
            return PACKET_UNREADABLE;
        if (cursor.protocol == AFTER_IP + IPPROTO_TCP)
            return decode_tcp(&cursor, segment);
        cursor.protocol = peel(&cursor);
    }
    return PACKET_NOT_TCP;
}
