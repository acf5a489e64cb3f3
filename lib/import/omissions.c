#include "lib/import/omissions.h"

#include "lib/util/buffer.h"
#include "lib/util/units.h"

enum sentence {
    UNREAD_PACKETS,
    OTHER_PACKETS,
    UNREAD_CALLS,
    UNPLACED_CALLS,
    SENTENCE_COUNT,
};

static const char *const openings[SENTENCE_COUNT] = {
    [UNREAD_PACKETS] = "Packets that may hold TCP, but are in no connection's figures",
    [OTHER_PACKETS] = "Packets that are not TCP, and count only as packets",
    [UNREAD_CALLS] = "Calls that could not be read in full",
    [UNPLACED_CALLS] = "Reads and writes that are in no file's or peer's figures",
};

#define AS_SENTENCE(kind, sentence, name) sentence,
#define AS_NAME(kind, sentence, name) name,
static const enum sentence sentences[] = {OMISSION_KINDS(AS_SENTENCE)};
static const char *const names[] = {OMISSION_KINDS(AS_NAME)};

void omissions_add(struct omissions *omissions, struct omission omission, int64_t count)
{
    struct omission_count *kind = &omissions->by_kind[omission.kind];

    for (int i = 0; i < MAX_NUMBERS_OF_A_KIND; i++) {
        if (kind->counts[i] == 0 || kind->numbers[i] == omission.number) {
            kind->numbers[i] = omission.number;
            kind->counts[i] += count;
            return;
        }
    }
    kind->others += count;
}

void omissions_merge(struct omissions *into, const struct omissions *from)
{
    for (enum omission_kind kind = 0; kind < OMISSION_KIND_COUNT; kind++) {
        const struct omission_count *more = &from->by_kind[kind];

        for (int i = 0; i < MAX_NUMBERS_OF_A_KIND; i++)
            omissions_add(into, (struct omission){kind, more->numbers[i]}, more->counts[i]);
        into->by_kind[kind].others += more->others;
    }
}

/* Appends "12 of IP protocol 115, 3 sent as IP fragments", and returns the sum. */
static int64_t describe(const struct omissions *omissions, enum sentence sentence,
                        struct buffer *out)
{
    int64_t total = 0, others = 0;

    for (enum omission_kind kind = 0; kind < OMISSION_KIND_COUNT; kind++) {
        const struct omission_count *seen = &omissions->by_kind[kind];

        if (sentences[kind] != sentence)
            continue;
        for (int i = 0; i < MAX_NUMBERS_OF_A_KIND && seen->counts[i] > 0; i++) {
            buffer_printf(out, "%s%s ", total ? ", " : "",
                          units_count((double)seen->counts[i]).text);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
            buffer_printf(out, names[kind], seen->numbers[i]);
#pragma GCC diagnostic pop
            total += seen->counts[i];
        }
        others += seen->others;
    }
    if (others > 0)
        buffer_printf(out, ", %s of further kinds", units_count((double)others).text);
    return total + others;
}

void omissions_flush(const struct omissions *omissions, struct quality *quality,
                     void (*warn)(const char *format, ...))
{
    int64_t *const totals[SENTENCE_COUNT] = {
        [UNREAD_PACKETS] = &quality->skipped_packets,
        [UNREAD_CALLS] = &quality->skipped_calls,
    };

    for (enum sentence sentence = 0; sentence < SENTENCE_COUNT; sentence++) {
        struct buffer text = {0};

        buffer_printf(&text, "%s: ", openings[sentence]);
        int64_t count = describe(omissions, sentence, &text);
        buffer_puts(&text, ".");
        if (count > 0)
            words_add(&quality->blind_spots, text.data);
        if (count > 0 && totals[sentence]) {
            value_add(totals[sentence], count);
            if (warn)
                warn("%s", text.data);
        }
        buffer_free(&text);
    }
}
