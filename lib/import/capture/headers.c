/* A packet is reported as "not TCP" only if its protocol is known to carry none. Any other packet
 * whose headers cannot be followed is reported as one that may hold TCP. */
#include "lib/import/capture/headers.h"

#include <linux/if_ether.h>
#include <netinet/in.h>

#include "lib/import/span.h"
#include "lib/util/alloc.h"

enum {
    IPV4_HEADER_BYTES = 20,
    IPV6_HEADER_BYTES = 40,
    UDP_HEADER_BYTES = 8,
    MAX_HEADERS = 32,
    MAX_TUNNEL_HEADER_BYTES = 64, /* how far into unknown UDP an IP header is looked for */
};

/* What comes next in a frame is an EtherType, AFTER_IP plus an IP protocol, or one of these. */
enum {
    AFTER_IP = 0x10000,
    BY_IP_VERSION = -1,
    OMITTED = -2,
};

/* Numbers that the system's headers lack. */
enum {
    ETHER_TYPE_JUMBO_LLC = 0x8870,
    ETHER_TYPE_ROCE = 0x8915,
    IP_PROTOCOL_OSPF = 89,
    IP_PROTOCOL_ETHERIP = 97,
    IP_PROTOCOL_VRRP = 112,
    IP_PROTOCOL_ETHERNET = 143,
    LLC_IP = 0x06,
    LLC_SPANNING_TREE = 0x42,
    LLC_SNAP = 0xaa,
    LLC_IPX = 0xe0,
    LLC_NETBIOS = 0xf0,
    LLC_IS_IS = 0xfe,
    SNAP_ETHERNET = 0,
    SNAP_CISCO = 0x00000c,
    SNAP_BRIDGE_TUNNEL = 0x0000f8,
    SNAP_APPLE = 0x080007,
    PPP_IPV4 = 0x21,
    PPP_IPV6 = 0x57,
    PPP_FIRST_CONTROL = 0x8000,
    PORT_L2TP = 1701,
    PORT_GTP = 2152,
    PORT_IPSEC = 4500,
    PORT_OPENVPN = 1194,
    PORT_GRE = 4754,
    PORT_VXLAN = 4789,
    PORT_VXLAN_GPE = 4790,
    PORT_ROCE = 4791,
    PORT_GENEVE = 6081,
    PORT_MPLS = 6635,
    PORT_LINUX_VXLAN = 8472,
    PORT_WIREGUARD = 51820,
};

/* A link type's number is the one in files, which is not always libpcap's DLT. */
static const struct link_type {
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

/* Protocols at which the walk ends, and that have a name. */
static const struct {
    int protocol;
    enum omission_kind kind;
} endings[] = {
    {ETH_P_ARP, OMITTED_ARP},
    {ETH_P_RARP, OMITTED_ARP},
    {ETH_P_LLDP, OMITTED_CONTROL},
    {ETH_P_SLOW, OMITTED_CONTROL},
    {ETH_P_PAUSE, OMITTED_CONTROL},
    {ETH_P_PAE, OMITTED_CONTROL},
    {ETH_P_1588, OMITTED_CONTROL},
    {ETH_P_LOOPBACK, OMITTED_CONTROL},
    {ETH_P_PPP_DISC, OMITTED_CONTROL},
    {ETH_P_IPX, OMITTED_LEGACY},
    {ETH_P_ATALK, OMITTED_LEGACY},
    {ETH_P_AARP, OMITTED_LEGACY},
    {ETH_P_MACSEC, OMITTED_ENCRYPTED},
    {ETHER_TYPE_ROCE, OMITTED_ROCE},
    {AFTER_IP + IPPROTO_ICMP, OMITTED_ICMP},
    {AFTER_IP + IPPROTO_ICMPV6, OMITTED_ICMP},
    {AFTER_IP + IPPROTO_IGMP, OMITTED_CONTROL},
    {AFTER_IP + IPPROTO_PIM, OMITTED_CONTROL},
    {AFTER_IP + IPPROTO_NONE, OMITTED_CONTROL},
    {AFTER_IP + IP_PROTOCOL_OSPF, OMITTED_CONTROL},
    {AFTER_IP + IP_PROTOCOL_VRRP, OMITTED_CONTROL},
    {AFTER_IP + IPPROTO_SCTP, OMITTED_SCTP},
    {AFTER_IP + IPPROTO_ESP, OMITTED_ENCRYPTED},
};

static int omit(struct cursor *cursor, enum omission_kind kind, int number)
{
    cursor->decoder->omission = (struct omission){kind, number};
    return OMITTED;
}

static bool omit_if_named(struct cursor *cursor, int protocol)
{
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
        if (endings[i].protocol == protocol) {
            omit(cursor, endings[i].kind, 0);
            return true;
        }
    }
    return false;
}

/* For a header that needs more bytes than were captured. */
static int omit_short(struct cursor *cursor)
{
    return omit(cursor, cursor->captured < cursor->length ? OMITTED_TRUNCATED : OMITTED_MALFORMED,
                0);
}

/* Each peel_ function passes over one header, and gives the protocol of what follows. */
static inline int advance(struct cursor *cursor, int64_t bytes, int protocol)
{
    if (cursor->captured < bytes)
        return omit_short(cursor);
    cursor->at += bytes;
    cursor->captured -= bytes;
    cursor->length -= bytes;
    return protocol;
}

static inline int peel_typed(struct cursor *cursor, int64_t bytes, int protocol_at)
{
    if (cursor->captured < bytes)
        return omit_short(cursor);
    return advance(cursor, bytes, protocol_at < 0 ? protocol_at : read16(cursor->at + protocol_at));
}

/* A length of 0 is BIG TCP or segmentation offload: then only the frame's own length tells. */
static void take_ip_length(struct cursor *cursor, uint16_t stated, int header_bytes)
{
    cursor->ip = cursor->at;
    if (stated > 0)
        cursor->length = stated + header_bytes;
}

static uint32_t *plain_datagram_slot(const struct cursor *cursor)
{
    return &cursor->decoder->plain_datagrams[cursor->datagram % REMEMBERED_DATAGRAMS];
}

/* Fragments are not reassembled. But only a datagram's first one tells whether its UDP is a tunnel,
 * so the walk goes on through that, and the decoder remembers those that were not. */
static int peel_fragment(struct cursor *cursor, int64_t bytes, int protocol, bool is_first)
{
    if (omit_if_named(cursor, AFTER_IP + protocol))
        return OMITTED;
    if (protocol != IPPROTO_UDP)
        return omit(cursor, OMITTED_FRAGMENT, 0);
    if (!is_first)
        return omit(
            cursor,
            *plain_datagram_slot(cursor) == cursor->datagram ? OMITTED_UDP : OMITTED_FRAGMENT, 0);
    cursor->is_first_fragment = true;
    return advance(cursor, bytes, AFTER_IP + protocol);
}

__attribute__((always_inline)) static inline int peel_ipv4(struct cursor *cursor)
{
    const uint8_t *ip = cursor->at;

    if (cursor->captured < IPV4_HEADER_BYTES)
        return omit_short(cursor);

    int header_bytes = (ip[0] & 15) * 4;
    if (ip[0] >> 4 != 4 || header_bytes < IPV4_HEADER_BYTES)
        return omit(cursor, OMITTED_MALFORMED, 0);
    take_ip_length(cursor, read16(ip + 2), 0);
    if (!(read16(ip + 6) & 0x3fff))
        return advance(cursor, header_bytes, AFTER_IP + ip[9]);
    cursor->datagram = span_hash(span_at(ip + 12, 8)) + read16(ip + 4);
    return peel_fragment(cursor, header_bytes, ip[9], !(read16(ip + 6) & 0x1fff));
}

static int peel_ipv6(struct cursor *cursor)
{
    const uint8_t *ip = cursor->at;

    if (cursor->captured < IPV6_HEADER_BYTES)
        return omit_short(cursor);
    if (ip[0] >> 4 != 6)
        return omit(cursor, OMITTED_MALFORMED, 0);
    take_ip_length(cursor, read16(ip + 4), IPV6_HEADER_BYTES);
    return advance(cursor, IPV6_HEADER_BYTES, AFTER_IP + ip[6]);
}

static int peel_ipv6_fragment(struct cursor *cursor)
{
    const uint8_t *at = cursor->at;

    if (cursor->ip[0] >> 4 != 6)
        return omit(cursor, OMITTED_MALFORMED, 0);
    if (!(read16(at + 2) & 0xfff9))
        return advance(cursor, 8, AFTER_IP + at[0]);
    cursor->datagram = span_hash(span_at(cursor->ip + 8, 32)) + span_hash(span_at(at + 4, 4));
    return peel_fragment(cursor, 8, at[0], !(read16(at + 2) & 0xfff8));
}

static int peel_ipv6_option(struct cursor *cursor)
{
    return advance(cursor, (cursor->at[1] + 1) * 8, AFTER_IP + cursor->at[0]);
}

static int peel_authentication(struct cursor *cursor)
{
    return advance(cursor, (cursor->at[1] + 2) * 4, AFTER_IP + cursor->at[0]);
}

static int peel_gre(struct cursor *cursor)
{
    const uint8_t *at = cursor->at;
    int protocol = read16(at + 2);

    /* The first kind of ERSPAN has neither a sequence number nor a header of its own. */
    if (protocol == ETH_P_ERSPAN && !(at[0] & 0x10))
        protocol = ETH_P_TEB;
    /* Each of three flags adds a word. */
    return advance(cursor, 4 + 4 * __builtin_popcount(at[0] & 0xb0), protocol);
}

static int peel_erspan3(struct cursor *cursor)
{
    return advance(cursor, cursor->at[11] & 1 ? 20 : 12, ETH_P_TEB);
}

static int peel_mpls(struct cursor *cursor)
{
    return advance(cursor, 4, cursor->at[2] & 1 ? BY_IP_VERSION : ETH_P_MPLS_UC);
}

static int peel_pppoe(struct cursor *cursor)
{
    int protocol = read16(cursor->at + 6);

    if (protocol == PPP_IPV4 || protocol == PPP_IPV6)
        return advance(cursor, 8, BY_IP_VERSION);
    return protocol >= PPP_FIRST_CONTROL ? omit(cursor, OMITTED_CONTROL, 0)
                                         : omit(cursor, OMITTED_PPP_PROTOCOL, protocol);
}

static int peel_llc(struct cursor *cursor)
{
    const uint8_t *at = cursor->at;
    int vendor = at[3] << 16 | read16(at + 4);

    if (at[0] == LLC_IP)
        return advance(cursor, 3, BY_IP_VERSION);
    if (at[0] == LLC_SPANNING_TREE || at[0] == LLC_IS_IS)
        return omit(cursor, OMITTED_CONTROL, 0);
    if (at[0] == LLC_IPX || at[0] == LLC_NETBIOS)
        return omit(cursor, OMITTED_LEGACY, 0);
    if (at[0] != LLC_SNAP)
        return omit(cursor, OMITTED_LLC_SERVICE, at[0]);
    if (vendor == SNAP_ETHERNET || vendor == SNAP_BRIDGE_TUNNEL || vendor == SNAP_APPLE)
        return advance(cursor, 8, read16(at + 6));
    return vendor == SNAP_CISCO ? omit(cursor, OMITTED_CONTROL, 0)
                                : omit(cursor, OMITTED_SNAP_VENDOR, vendor);
}

static int choose_ip_version(struct cursor *cursor)
{
    int version = *cursor->at >> 4;

    return version == 4 ? ETH_P_IP : version == 6 ? ETH_P_IPV6 : omit(cursor, OMITTED_NOT_IP, 0);
}

/* A tunnel may use any port, so look for an IP header whose length matches what is left. */
static bool holds_ip_packet(const struct cursor *cursor)
{
    int64_t length = read16(cursor->at + 4);

    for (int64_t offset = UDP_HEADER_BYTES;
         offset <= MAX_TUNNEL_HEADER_BYTES && offset + 10 <= cursor->captured; offset++) {
        const uint8_t *ip = cursor->at + offset;

        if (ip[0] == 0x45 && offset + read16(ip + 2) == length &&
            (ip[9] == IPPROTO_TCP || ip[9] == IPPROTO_UDP || ip[9] == IPPROTO_GRE))
            return true;
        if (ip[0] >> 4 == 6 && offset + IPV6_HEADER_BYTES + read16(ip + 4) == length &&
            ip[6] == IPPROTO_TCP)
            return true;
    }
    return false;
}

/* A message of data: its type, three zeros, and a multiple of 16 bytes in all. */
static bool is_wireguard(const struct cursor *cursor)
{
    return cursor->captured >= UDP_HEADER_BYTES + 4 && read16(cursor->at + 4) % 16 == 8 &&
           memcmp(cursor->at + UDP_HEADER_BYTES, "\4\0\0", 4) == 0;
}

static int omit_udp(struct cursor *cursor)
{
    for (int end = 0; end < 2; end++) {
        int port = read16(cursor->at + 2 * end);

        if (port == PORT_IPSEC || port == PORT_WIREGUARD || is_wireguard(cursor))
            return omit(cursor, OMITTED_ENCRYPTED, 0);
        if (port == PORT_L2TP || port == PORT_GTP || port == PORT_OPENVPN)
            return omit(cursor, OMITTED_UDP_TUNNEL, port);
    }
    if (holds_ip_packet(cursor))
        return omit(cursor, OMITTED_UDP_TUNNEL, read16(cursor->at + 2));
    if (cursor->is_first_fragment)
        *plain_datagram_slot(cursor) = cursor->datagram;
    return omit(cursor, OMITTED_UDP, 0);
}

static int peel_geneve(struct cursor *cursor)
{
    const uint8_t *geneve = cursor->at + UDP_HEADER_BYTES;

    if (cursor->captured < UDP_HEADER_BYTES + 8)
        return omit_short(cursor);
    if (geneve[0] >> 6 != 0)
        return omit(cursor, OMITTED_UDP_TUNNEL, PORT_GENEVE);
    return advance(cursor, UDP_HEADER_BYTES + 8 + 4 * (geneve[0] & 0x3f), read16(geneve + 2));
}

static int peel_vxlan_gpe(struct cursor *cursor)
{
    static const int protocols[] = {ETH_P_TEB, ETH_P_IP,  ETH_P_IPV6,
                                    ETH_P_TEB, ETH_P_NSH, ETH_P_MPLS_UC};

    if (cursor->captured < UDP_HEADER_BYTES + 8)
        return omit_short(cursor);

    size_t next = cursor->at[UDP_HEADER_BYTES + 3];
    if (next >= ARRAY_SIZE(protocols))
        return omit(cursor, OMITTED_UDP_TUNNEL, PORT_VXLAN_GPE);
    return advance(cursor, UDP_HEADER_BYTES + 8, protocols[next]);
}

static int peel_udp(struct cursor *cursor)
{
    switch (read16(cursor->at + 2)) {
    case PORT_VXLAN:
    case PORT_LINUX_VXLAN:
        return advance(cursor, UDP_HEADER_BYTES + 8, ETH_P_TEB);
    case PORT_VXLAN_GPE:
        return peel_vxlan_gpe(cursor);
    case PORT_GENEVE:
        return peel_geneve(cursor);
    case PORT_GRE:
        return advance(cursor, UDP_HEADER_BYTES, AFTER_IP + IPPROTO_GRE);
    case PORT_MPLS:
        return advance(cursor, UDP_HEADER_BYTES, ETH_P_MPLS_UC);
    case PORT_ROCE:
        return omit(cursor, OMITTED_ROCE, 0);
    default:
        return omit_udp(cursor);
    }
}

/* For a header of which `peel_header` looks at so many bytes. */
static int peel_with(struct cursor *cursor, int64_t bytes, int (*peel_header)(struct cursor *))
{
    return cursor->captured < bytes ? omit_short(cursor) : peel_header(cursor);
}

static int peel_ip_payload(struct cursor *cursor, int protocol)
{
    switch (protocol) {
    case IPPROTO_HOPOPTS:
    case IPPROTO_ROUTING:
    case IPPROTO_DSTOPTS:
        return peel_with(cursor, 2, peel_ipv6_option);
    case IPPROTO_AH:
        return peel_with(cursor, 2, peel_authentication);
    case IPPROTO_FRAGMENT:
        return peel_with(cursor, 8, peel_ipv6_fragment);
    case IPPROTO_IPIP:
    case IPPROTO_IPV6:
        return BY_IP_VERSION;
    case IPPROTO_MPLS:
        return ETH_P_MPLS_UC;
    case IP_PROTOCOL_ETHERNET:
        return ETH_P_TEB;
    case IP_PROTOCOL_ETHERIP:
        return advance(cursor, 2, ETH_P_TEB);
    case IPPROTO_GRE:
        return peel_with(cursor, 4, peel_gre);
    case IPPROTO_UDP:
        return peel_with(cursor, UDP_HEADER_BYTES, peel_udp);
    default:
        return omit_if_named(cursor, AFTER_IP + protocol)
                   ? OMITTED
                   : omit(cursor, OMITTED_IP_PROTOCOL, protocol);
    }
}

static int peel(struct cursor *cursor, int protocol)
{
    switch (protocol) {
    case ETH_P_IP:
        return peel_ipv4(cursor);
    case ETH_P_IPV6:
        return peel_ipv6(cursor);
    case BY_IP_VERSION:
        return peel_with(cursor, 1, choose_ip_version);
    case ETH_P_8021Q:
    case ETH_P_8021AD:
    case ETH_P_QINQ1:
        return peel_typed(cursor, 4, 2);
    case ETH_P_8021AH:
        return advance(cursor, 4, ETH_P_TEB);
    case ETH_P_TEB:
        return peel_typed(cursor, ETH_HLEN, 12);
    case ETH_P_ERSPAN:
        return advance(cursor, 8, ETH_P_TEB);
    case ETH_P_ERSPAN2:
        return peel_with(cursor, 12, peel_erspan3);
    case ETH_P_PPP_SES:
        return peel_with(cursor, 8, peel_pppoe);
    case ETH_P_MPLS_UC:
    case ETH_P_MPLS_MC:
        return peel_with(cursor, 4, peel_mpls);
    case 0 ... ETH_DATA_LEN: /* no type, but the length of an 802.3 frame */
    case ETHER_TYPE_JUMBO_LLC:
        return peel_with(cursor, 8, peel_llc);
    default:
        if (protocol >= AFTER_IP)
            return peel_ip_payload(cursor, protocol - AFTER_IP);
        return omit_if_named(cursor, protocol) ? OMITTED
                                               : omit(cursor, OMITTED_ETHER_TYPE, protocol);
    }
}

static int peel_link(struct cursor *cursor, uint32_t link_type)
{
    for (const struct link_type *link = links; link < links + ARRAY_SIZE(links); link++)
        if (link->type == link_type)
            return peel_typed(cursor, link->header_bytes, link->protocol_at);
    return omit(cursor, OMITTED_LINK_TYPE, (int)link_type);
}

bool headers_find_tcp(struct cursor *cursor, uint32_t link_type)
{
    int protocol = peel_link(cursor, link_type), count = 0;

    if (protocol == ETH_P_IP) { /* the usual case, which is much quicker outside the loop */
        protocol = peel_ipv4(cursor);
        count++;
    }
    for (; protocol != OMITTED && protocol != AFTER_IP + IPPROTO_TCP; count++)
        protocol = count < MAX_HEADERS ? peel(cursor, protocol)
                                       : omit(cursor, OMITTED_NESTED, MAX_HEADERS);
    if (protocol != OMITTED && cursor->is_first_fragment)
        protocol = omit(cursor, OMITTED_FRAGMENT, 0);
    if (protocol != OMITTED && cursor->captured < TCP_NEEDED_BYTES)
        protocol = omit_short(cursor);
    return protocol != OMITTED;
}
