#include "lib/import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/util/alloc.h"
#include "lib/util/buffer.h"

/* Small enough to be parsed from the CPU's cache, and to have a thousand logs open. */
enum {
    CHUNK_BYTES = 64 << 10
};

struct input {
    gzFile file; /* zlib passes other files through unchanged */
    struct buffer bytes;
    size_t used; /* the front of `bytes` that has been handed out */
    bool ended;
    int64_t line_number;
    bool has_markup; /* so far; searching each line for it would cost several percent */

    iconv_t from_utf16; /* or NULL */
    struct buffer undecoded;

    struct progress_bar *progress;
    int64_t reported_bytes;
    struct error failure;
};

static void note_end(struct input *input)
{
    int code;

    gzerror(input->file, &code);
    if (code == Z_ERRNO)
        error_errno(&input->failure, "cannot read it");
    else if (code == Z_BUF_ERROR)
        error_set(&input->failure, "its gzip data is cut short; `zcat FILE | dcprof import -` "
                                   "reads what there is");
    else if (code != Z_OK)
        error_set(&input->failure, "its gzip data is damaged");
    input->ended = true;
}

static void read_chunk(struct input *input, struct buffer *into)
{
    int length = gzread(input->file, buffer_reserve(into, CHUNK_BYTES), CHUNK_BYTES);

    if (length <= 0) {
        note_end(input);
        return;
    }
    buffer_set_length(into, into->length + (size_t)length);
    if (input->progress) {
        int64_t offset = input->progress->total_bytes < 0 ? input->reported_bytes + length
                                                          : gzoffset(input->file);

        progress_bar_advance(input->progress, offset - input->reported_bytes);
        input->reported_bytes = offset;
    }
}

static void drop_front(struct buffer *buffer, size_t length)
{
    if (length == 0)
        return;
    memmove(buffer->data, buffer->data + length, buffer->length - length);
    buffer_set_length(buffer, buffer->length - length);
}

/* A character that a chunk cuts in two stays in `undecoded`, for the next chunk to complete. */
static void decode_utf16(struct input *input)
{
    char *from = input->undecoded.data;
    size_t left = input->undecoded.length, room = 2 * left;
    char *to = buffer_reserve(&input->bytes, room);

    if (iconv(input->from_utf16, &from, &left, &to, &room) == (size_t)-1 &&
        (errno != EINVAL || input->ended)) {
        if (!input->failure.text[0])
            error_set(&input->failure, "its UTF-16 text is damaged");
        input->ended = true;
    }
    buffer_set_length(&input->bytes, (size_t)(to - input->bytes.data));
    drop_front(&input->undecoded, input->undecoded.length - left);
}

static bool may_have_markup(const char *text, size_t length)
{
    return memchr(text, '\033', length) || memchr(text, '\xc2', length);
}

static void fill(struct input *input)
{
    drop_front(&input->bytes, input->used);
    input->used = 0;

    size_t old = input->bytes.length;
    read_chunk(input, input->from_utf16 ? &input->undecoded : &input->bytes);
    if (input->from_utf16)
        decode_utf16(input);
    if (!input->has_markup)
        input->has_markup = may_have_markup(input->bytes.data + old, input->bytes.length - old);
}

static struct span unread(const struct input *input)
{
    return (struct span){input->bytes.data + input->used, input->bytes.data + input->bytes.length};
}

static int read_byte_order_mark(struct input *input, struct error *error)
{
    struct span head = input_peek(input, 3);

    if (span_starts(head, "\xef\xbb\xbf"))
        input_skip(input, 3);
    if (!span_starts(head, "\xff\xfe") && !span_starts(head, "\xfe\xff"))
        return 0;

    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    if (decoder == (iconv_t)-1)
        return error_errno(error, "cannot decode its UTF-16 text");
    input->from_utf16 = decoder;
    input->has_markup = true;
    input->undecoded = input->bytes;
    input->bytes = (struct buffer){0};
    decode_utf16(input);
    return 0;
}

struct input *input_open(const char *path, struct progress_bar *progress, struct error *error)
{
    int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0) {
        error_errno(error, "cannot open it");
        return NULL;
    }
    struct input *input = xcalloc(1, sizeof *input);
    input->file = allocated(gzdopen(fd, "rb"));
    input->progress = progress;
    if (read_byte_order_mark(input, error) == 0)
        return input;
    input_close(input);
    return NULL;
}

void input_close(struct input *input)
{
    if (!input)
        return;
    gzclose(input->file);
    if (input->from_utf16)
        iconv_close(input->from_utf16);
    buffer_free(&input->bytes);
    buffer_free(&input->undecoded);
    free(input);
}

struct span input_peek(struct input *input, size_t wanted)
{
    while (input->bytes.length - input->used < wanted && !input->ended)
        fill(input);
    return unread(input);
}

void input_skip(struct input *input, size_t length)
{
    input->used += length;
}

bool input_split_line(struct span *bytes, struct line *line)
{
    if (span_empty(*bytes))
        return false;

    const char *newline = memchr(bytes->at, '\n', span_length(*bytes));
    line->text = (struct span){bytes->at, newline ? newline : bytes->end};
    line->cut = !newline && bytes->end[-1] != '\r';
    bytes->at = newline ? newline + 1 : bytes->end;
    while (span_ends(line->text, "\r"))
        line->text.end--;
    span_take(&line->text, "\xef\xbb\xbf"); /* where files were joined with cat */
    return true;
}

/* The length of a terminal's colour code at the front of the text, or 0. */
static size_t colour_code_bytes(struct span text)
{
    const char *start = text.at;

    if (!span_take(&text, "\033["))
        return 0;
    while (!span_empty(text) && (is_digit(*text.at) || *text.at == ';'))
        text.at++;
    return span_take(&text, "m") || span_take(&text, "K") ? (size_t)(text.at - start) : 0;
}

size_t input_strip_markup(char *text, size_t length)
{
    struct span rest = {text, text + length};
    char *to = text;

    if (!may_have_markup(text, length))
        return length;
    while (!span_empty(rest)) {
        size_t code_bytes = colour_code_bytes(rest);

        rest.at += code_bytes;
        if (code_bytes == 0)
            *to++ = span_take(&rest, "\xc2\xa0") ? ' ' : *rest.at++;
    }
    return (size_t)(to - text);
}

bool input_line(struct input *input, struct line *line)
{
    struct span bytes = unread(input), rest = bytes;

    while (!(input_split_line(&rest, line) && rest.at[-1] == '\n') && !input->ended) {
        if (span_length(bytes) > INPUT_MAX_LINE_BYTES) {
            error_set(&input->failure, "line %" PRId64 " is longer than the limit of %d MiB",
                      input->line_number + 1, INPUT_MAX_LINE_BYTES >> 20);
            input->ended = true;
            return false;
        }
        rest = bytes = input_peek(input, MIN(span_length(bytes) * 2, INPUT_MAX_LINE_BYTES) + 1);
    }
    input_skip(input, (size_t)(rest.at - bytes.at));
    line->number = ++input->line_number;
    if (span_empty(bytes))
        return false;
    if (input->has_markup)
        line->text.end =
            line->text.at + input_strip_markup((char *)line->text.at, span_length(line->text));
    return true;
}

int input_check(const struct input *input, struct error *error)
{
    return input->failure.text[0] ? error_set(error, "%s", input->failure.text) : 0;
}
