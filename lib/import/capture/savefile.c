#include "lib/import/capture/savefile.h"

#include <byteswap.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/profile/value.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"

#define PCAP_MICROSECONDS 0xa1b2c3d4
#define PCAP_NANOSECONDS 0xa1b23c4d
#define PCAP_EXTENDED 0xa1b2cd34 /* with longer record headers */

enum {
    PCAP_HEADER_BYTES = 24,
    MAX_RECORD_BYTES = 16 << 20,
    MAX_INTERFACES = 1 << 16,
    BYTE_ORDER_MAGIC = 0x1a2b3c4d,
    BLOCK_FRAME_BYTES = 12, /* the type, and the length twice */
};

enum {
    BLOCK_SECTION = 0x0a0d0d0a,
    BLOCK_INTERFACE = 1,
    BLOCK_OLD_PACKET = 2,
    BLOCK_SIMPLE_PACKET = 3,
    BLOCK_NAMES = 4,
    BLOCK_STATISTICS = 5,
    BLOCK_PACKET = 6,
    BLOCK_SECRETS = 10,
};

enum {
    OPTION_RESOLUTION = 9,
    OPTION_TIME_OFFSET = 14,
    OPTION_INTERFACE_DROPS = 5,
    OPTION_SYSTEM_DROPS = 7,
};

static uint64_t number_at(const struct savefile *file, const char *at, size_t bytes)
{
    union {
        uint16_t two;
        uint32_t four;
        uint64_t eight;
    } value;

    memcpy(&value, at, bytes);
    if (bytes == 2)
        return file->swapped ? bswap_16(value.two) : value.two;
    if (bytes == 4)
        return file->swapped ? bswap_32(value.four) : value.four;
    return file->swapped ? bswap_64(value.eight) : value.eight;
}

static uint32_t word_at(const struct savefile *file, const char *at)
{
    return (uint32_t)number_at(file, at, 4);
}

static bool is_pcap_magic(uint32_t magic)
{
    return magic == PCAP_MICROSECONDS || magic == PCAP_NANOSECONDS || magic == PCAP_EXTENDED;
}

bool savefile_recognises(struct span head)
{
    uint32_t magic = span_length(head) >= 4 ? word_at(&(struct savefile){0}, head.at) : 0;

    return magic == BLOCK_SECTION || is_pcap_magic(magic) || is_pcap_magic(bswap_32(magic));
}

/* Makes sure that so many bytes are unread, or notes that the file ends among them. */
static inline bool have(struct savefile *file, size_t bytes)
{
    if (span_length(file->unread) >= bytes)
        return true;
    input_skip(file->input, file->shown_bytes - span_length(file->unread));
    file->unread = input_peek(file->input, bytes);
    file->shown_bytes = span_length(file->unread);
    file->cut = file->shown_bytes > 0 && file->shown_bytes < bytes;
    return file->shown_bytes >= bytes;
}

static int damaged(const struct savefile *file, const char *what, struct error *error)
{
    return error_set(error, "it is damaged after packet %" PRId64 ": %s", file->packets, what);
}

static struct savefile_interface *add_interface(struct savefile *file, uint32_t link_type)
{
    file->interfaces =
        xreallocarray(file->interfaces, file->interface_count + 1, sizeof *file->interfaces);
    file->interfaces[file->interface_count] = (struct savefile_interface){
        .link_type = link_type, .ticks_per_s = US_PER_S, .dropped = NONE};
    return &file->interfaces[file->interface_count++];
}

static void forget_interfaces(struct savefile *file)
{
    while (file->interface_count > 0)
        value_add(&file->dropped, file->interfaces[--file->interface_count].dropped);
}

__attribute__((cold)) static int start(struct savefile *file, struct error *error)
{
    file->started = true;
    file->dropped = NONE;
    if (!have(file, PCAP_HEADER_BYTES))
        return error_set(error, "it is cut short inside the capture's header");
    file->is_pcapng = word_at(file, file->unread.at) == BLOCK_SECTION;
    if (file->is_pcapng)
        return 0;

    file->swapped = !is_pcap_magic(word_at(file, file->unread.at));
    uint32_t magic = word_at(file, file->unread.at);
    if (number_at(file, file->unread.at + 4, 2) != 2)
        return damaged(file, "its header names an unknown version of pcap", error);
    /* The upper bits of the link type describe a frame's checksum. */
    add_interface(file, word_at(file, file->unread.at + 20) & 0xffff)->ticks_per_s =
        magic == PCAP_NANOSECONDS ? NS_PER_S : US_PER_S;
    file->record_header_bytes = magic == PCAP_EXTENDED ? 24 : 16;
    file->unread.at += PCAP_HEADER_BYTES;
    return 0;
}

static int next_record(struct savefile *file, struct packet *packet, struct error *error)
{
    if (!have(file, file->record_header_bytes))
        return 0;
    packet->captured = word_at(file, file->unread.at + 8);
    packet->length = word_at(file, file->unread.at + 12);
    if (packet->captured > MAX_RECORD_BYTES)
        return damaged(file, "the next is longer than the limit of 16 MiB", error);
    if (packet->length == 0)
        return damaged(file, "the next has no length", error);
    if (!have(file, file->record_header_bytes + packet->captured))
        return 0;

    const char *record = file->unread.at;
    int64_t tick_ns = file->interfaces->ticks_per_s == US_PER_S ? 1000 : 1;
    packet->time_ns = word_at(file, record) * NS_PER_S + word_at(file, record + 4) * tick_ns;
    packet->link_type = file->interfaces->link_type;
    packet->data = (const uint8_t *)record + file->record_header_bytes;
    file->unread.at += file->record_header_bytes + packet->captured;
    return 1;
}

/* The option's value if it has so many bytes, or NULL. */
static const char *find_option(const struct savefile *file, struct span options, uint64_t code,
                               size_t bytes)
{
    while (span_length(options) >= 4) {
        size_t length = number_at(file, options.at + 2, 2), padded = 4 + roundup(length, 4);

        if (padded > span_length(options))
            break;
        if (number_at(file, options.at, 2) == code && length == bytes)
            return options.at + 4;
        options.at += padded;
    }
    return NULL;
}

static int read_interface(struct savefile *file, struct span body, struct error *error)
{
    if (span_length(body) < 8 || file->interface_count == MAX_INTERFACES)
        return damaged(file, "an interface's description is too short, or one too many", error);

    struct savefile_interface *interface = add_interface(file, number_at(file, body.at, 2));
    struct span options = {body.at + 8, body.end};
    const char *resolution = find_option(file, options, OPTION_RESOLUTION, 1);
    const char *offset = find_option(file, options, OPTION_TIME_OFFSET, 8);

    interface->snap_length = word_at(file, body.at + 4);
    interface->offset_s = offset ? (int64_t)number_at(file, offset, 8) : 0;
    if (!resolution)
        return 0;
    interface->ticks_per_s = 1;
    for (int power = *resolution & 0x7f; power > 0; power--)
        if (__builtin_mul_overflow(interface->ticks_per_s, *resolution & 0x80 ? 2 : 10,
                                   &interface->ticks_per_s))
            return damaged(file, "an interface's clock is impossibly fine", error);
    return 0;
}

/* Each report holds the totals so far. */
static void read_statistics(struct savefile *file, struct span body)
{
    static const uint64_t codes[] = {OPTION_INTERFACE_DROPS, OPTION_SYSTEM_DROPS};
    int64_t dropped = NONE;

    if (span_length(body) < 12 || word_at(file, body.at) >= file->interface_count)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
        const char *value = find_option(file, (struct span){body.at + 12, body.end}, codes[i], 8);

        if (value)
            value_add(&dropped, value_max((int64_t)number_at(file, value, 8), NONE));
    }
    file->interfaces[word_at(file, body.at)].dropped = dropped;
}

static int64_t time_of(const struct savefile_interface *interface, uint64_t ticks)
{
    __int128 ns = (__int128)interface->offset_s * NS_PER_S;

    if (interface->ticks_per_s == US_PER_S || interface->ticks_per_s == NS_PER_S)
        ns += (__int128)ticks * (interface->ticks_per_s == US_PER_S ? 1000 : 1);
    else
        ns += (__int128)ticks * NS_PER_S / interface->ticks_per_s;
    return ns >= 0 && ns <= INT64_MAX / 2 ? (int64_t)ns : NONE;
}

static int read_packet(struct savefile *file, uint32_t type, struct span body,
                       struct packet *packet, struct error *error)
{
    bool simple = type == BLOCK_SIMPLE_PACKET;
    size_t header_bytes = simple ? 4 : 20;

    if (span_length(body) < header_bytes)
        return damaged(file, "the next is too short for its own header", error);

    size_t index = simple ? 0 : number_at(file, body.at, type == BLOCK_PACKET ? 4 : 2);
    size_t room = span_length(body) - header_bytes;
    if (index >= file->interface_count)
        return damaged(file, "the next is from an interface that was not described", error);

    const struct savefile_interface *interface = &file->interfaces[index];
    packet->link_type = interface->link_type;
    packet->data = (const uint8_t *)body.at + header_bytes;
    packet->length = word_at(file, body.at + header_bytes - 4);
    if (simple) {
        packet->captured = MIN(MIN(packet->length, room), interface->snap_length ?: UINT32_MAX);
        packet->time_ns = NONE;
        return 1;
    }
    packet->captured = word_at(file, body.at + 12);
    packet->time_ns =
        time_of(interface, (uint64_t)word_at(file, body.at + 4) << 32 | word_at(file, body.at + 8));
    return packet->captured <= room ? 1 : damaged(file, "the next overruns its block", error);
}

static int start_section(struct savefile *file, struct error *error)
{
    if (word_at(file, file->unread.at + 8) != BYTE_ORDER_MAGIC)
        file->swapped = !file->swapped;
    if (word_at(file, file->unread.at + 8) != BYTE_ORDER_MAGIC)
        return damaged(file, "a section's header is wrong", error);
    forget_interfaces(file);
    return 0;
}

static int next_block(struct savefile *file, struct packet *packet, struct error *error)
{
    while (have(file, BLOCK_FRAME_BYTES)) {
        uint32_t type = word_at(file, file->unread.at);

        if (type == BLOCK_SECTION && start_section(file, error) < 0)
            return -1;

        uint32_t length = word_at(file, file->unread.at + 4);
        if (length < BLOCK_FRAME_BYTES || length > MAX_RECORD_BYTES)
            return damaged(file, "a block's length is impossible, or over 16 MiB", error);
        if (!have(file, length))
            break;

        struct span body = {file->unread.at + 8, file->unread.at + length - 4};
        if (word_at(file, body.end) != length)
            return damaged(file, "a block's two lengths differ", error);
        file->unread.at += length;
        if (type == BLOCK_PACKET || type == BLOCK_OLD_PACKET || type == BLOCK_SIMPLE_PACKET)
            return read_packet(file, type, body, packet, error);
        if (type == BLOCK_INTERFACE && read_interface(file, body, error) < 0)
            return -1;
        if (type == BLOCK_STATISTICS)
            read_statistics(file, body);
        else if (type != BLOCK_SECTION && type != BLOCK_INTERFACE && type != BLOCK_NAMES &&
                 type != BLOCK_SECRETS)
            omissions_add(file->omissions, (struct omission){OMITTED_BLOCK, (int)type}, 1);
    }
    return 0;
}

int savefile_next(struct savefile *file, struct packet *packet, struct error *error)
{
    if (!file->started && start(file, error) < 0)
        return -1;

    int status =
        file->is_pcapng ? next_block(file, packet, error) : next_record(file, packet, error);
    file->packets += status > 0;
    return status;
}

void savefile_free(struct savefile *file)
{
    forget_interfaces(file);
    free(file->interfaces);
}
