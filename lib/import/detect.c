/* Tells a file's format from its first bytes, never from its name. */
#include "lib/import/format.h"
#include "lib/util/alloc.h"
#include "lib/util/buffer.h"

/* Banners and a program's own output may come before the first line that shows the format. */
enum {
    FIRST_LOOK_BYTES = 16 << 10,
    LAST_LOOK_BYTES = 4 << 20,
};

#define AS_FORMAT(name) &name##_format,
static const struct import_format *const formats[] = {IMPORT_FORMATS(AS_FORMAT)};

#define OTHER_HEADER \
    "its header is not that of tcpaccept, tcpconnect, tcpconnlat, tcplife or tcpretrans"

/* Files that people import by mistake, and what to do with each. */
static const struct wrong_format {
    const char *mark;
    bool anywhere; /* otherwise at the start */
    const char *advice;
} wrong_formats[] = {
    {"\xfd\x37zXZ", false, "it is compressed with xz; use `xzcat FILE | dcprof import -`"},
    {"\x28\xb5\x2f\xfd", false, "it is compressed with zstd; use `zstdcat FILE | dcprof import -`"},
    {"BZh", false, "it is compressed with bzip2; use `bzcat FILE | dcprof import -`"},
    {"\x04\x22\x4d\x18", false, "it is compressed with lz4; use `lz4cat FILE | dcprof import -`"},
    {"\x1f\x8b", false, "it is compressed twice; use `zcat FILE | dcprof import -`"},
    {"PK\x03\x04", false, "it is a zip archive; unpack it and import the directory"},
    {": Flags [", true, "it is tcpdump's text; record with `tcpdump -w FILE`"},
    {"ADDR ", true, OTHER_HEADER},
    {"ADDR,", true, OTHER_HEADER},
};

static bool is_tar(struct span head)
{
    enum {
        MAGIC_OFFSET = 257
    };

    return span_length(head) > MAGIC_OFFSET &&
           span_starts((struct span){head.at + MAGIC_OFFSET, head.end}, "ustar");
}

static bool is_all_space(struct span head)
{
    while (!span_empty(head) && *head.at && strchr(" \t\r\n", *head.at))
        head.at++;
    return span_empty(head);
}

static bool has_bare_returns(struct span head)
{
    return !span_empty(span_after(head, "\r")) && !span_find(head, "\n") &&
           !memchr(head.at, '\0', span_length(head));
}

/* Its columns are a matter of -U, but it always has the calls' names, a rule and a total. */
static bool is_strace_summary(struct span head)
{
    return span_find(head, "usecs/call") ||
           (span_find(head, "syscall") && span_find(head, "\n------") && span_find(head, "total"));
}

static int explain(struct span head, struct error *error)
{
    if (is_all_space(head))
        return error_set(error, "it is empty");
    if (is_tar(head))
        return error_set(error, "it is a tar archive; unpack it and import the directory");
    if (has_bare_returns(head))
        return error_set(error, "its lines end in CR alone; use `tr '\\r' '\\n' <FILE | dcprof "
                                "import -`");
    if (is_strace_summary(head))
        return error_set(error,
                         "it is a summary from strace -c; record with `strace -f -ttt -T -y`");
    for (const struct wrong_format *each = wrong_formats;
         each < wrong_formats + ARRAY_SIZE(wrong_formats); each++)
        if (each->anywhere ? span_find(head, each->mark) != NULL : span_starts(head, each->mark))
            return error_set(error, "%s", each->advice);
    return error_set(error, "unknown format: not a BCC TCP log with its header line, an strace "
                            "log, a pcap or pcapng capture, or a dcprof profile");
}

static const struct import_format *recognise(struct span bytes)
{
    const struct import_format *format = NULL;

    if (is_tar(bytes) || has_bare_returns(bytes))
        return NULL;

    struct buffer copy = {0};
    buffer_append(&copy, bytes.at, span_length(bytes));

    struct span head = {copy.data, copy.data + input_strip_markup(copy.data, copy.length)};
    for (size_t i = 0; i < ARRAY_SIZE(formats) && !format; i++)
        format = formats[i]->recognises(head) ? formats[i] : NULL;
    buffer_free(&copy);
    return format;
}

const struct import_format *format_detect(struct input *input, struct error *error)
{
    const struct import_format *format = recognise(input_peek(input, FIRST_LOOK_BYTES))
                                             ?: recognise(input_peek(input, LAST_LOOK_BYTES));

    if (!format && input_check(input, error) == 0)
        explain(input_peek(input, 0), error);
    return format;
}
