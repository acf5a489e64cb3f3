/* Packet captures as an import format. */
#include <inttypes.h>
#include <stdlib.h>

#include "lib/import/capture/packet_counts.h"
#include "lib/import/capture/pipeline.h"
#include "lib/import/capture/savefile.h"
#include "lib/import/format.h"
#include "lib/import/origin.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"

struct capture {
    struct pipeline *pipeline;
    struct packet_counts counts;
    int64_t dropped;
    bool cut;
};

/* tcpdump -C goes on from x.pcap in x.pcap1, x.pcap2, ..., in the middle of connections. */
static char *group(const struct source *source)
{
    struct span name = span_of(source->path);

    if (span_ends(name, ".gz"))
        name.end -= strlen(".gz");
    while (!span_empty(name) && is_digit(name.end[-1]))
        name.end--;
    return span_ends(name, ".pcap") ? xstrndup(name.at, span_length(name)) : NULL;
}

/* A shell lists x.pcap10 before x.pcap2. */
static int compare_paths(const void *a, const void *b)
{
    return text_compare(((const struct source *)a)->path, ((const struct source *)b)->path);
}

static int read_packets(struct capture *capture, struct savefile *file, struct error *error)
{
    bool has_known_link = false;
    struct packet packet = {0};
    struct segment segment;
    int status;

    while ((status = savefile_next(file, &packet, error)) > 0) {
        bool is_segment = packet_counts_add(&capture->counts, &packet, &segment);

        if (is_segment)
            pipeline_add(capture->pipeline, &segment);
        has_known_link |= is_segment || capture->counts.decoder.omission.kind != OMITTED_LINK_TYPE;
    }
    if (status < 0)
        return -1;
    if (file->packets == 0 && file->cut)
        return error_set(error, "it is cut short before the end of its first packet");
    if (file->packets > 0 && !has_known_link)
        return error_set(error,
                         "its link type, %" PRIu32 ", is none of Ethernet, Linux cooked, raw IP, "
                         "loopback and IP over InfiniBand",
                         packet.link_type);
    return 0;
}

static int read_file(struct capture *capture, struct source *source, struct import_run *run,
                     struct error *error)
{
    struct savefile file = {.input = source_open(source, run, error), .omissions = &run->omissions};

    if (!file.input)
        return -1;

    int status = read_packets(capture, &file, error);
    savefile_free(&file);
    if (status < 0)
        error_prefix(error, "%s", source->name);
    if (source_close(source, file.input, error) < 0 || status < 0)
        return -1;

    if (file.cut)
        source_warn(source, run, "it is cut short after packet %" PRId64, file.packets);
    if (file.packets == 0)
        source_warn(source, run, "it holds no packets");
    value_add(&capture->dropped, file.dropped);
    capture->cut |= file.cut;
    return 0;
}

static struct profile *read_files(struct source *sources, size_t count, struct import_run *run,
                                  struct error *error)
{
    int64_t rank = sources->rank == IMPORT_RANK_AUTO ? run->next_rank++ : sources->rank;
    struct capture capture = {
        .pipeline = pipeline_create(run->options->threads, sources->node, rank),
        .dropped = NONE,
    };
    int status = 0;

    qsort(sources, count, sizeof *sources, compare_paths);
    for (size_t i = 0; i < count && status == 0; i++)
        status = read_file(&capture, &sources[i], run, error);

    struct profile *profile = pipeline_finish(capture.pipeline);
    if (status < 0) {
        profile_destroy(profile);
        return NULL;
    }
    packet_counts_flush(&capture.counts, &run->omissions, profile);
    profile->quality.lost_events = capture.dropped;
    if (capture.cut)
        words_add(&profile->quality.blind_spots, "A capture ends in the middle of a packet.");
    origin_add_totals(profile, sources->node, rank);
    return profile;
}

const struct import_format capture_format = {
    .name = "capture",
    .recognises = savefile_recognises,
    .group = group,
    .read = read_files,
};
