#include "daemon/reporter/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/util/alloc.h"
#include "lib/util/file.h"
#include "lib/util/log.h"
#include "lib/util/trust.h"
#include "lib/wire/part_frame.h"

#define MAGIC "dcprof spool"

enum {
    FORMAT_VERSION = 1,
    MAX_HEADER_BYTES = 512,
    BLOCK_BYTES = 4096,
    NAME_DIGEST_BYTES = 10,
};

static void encode_source(struct buffer *out, const struct part_source *source)
{
    encode_run_key(out, &source->key);
    encode_text(out, source->node);
    encode_number(out, source->node_count);
}

/* Users influence the run key, so only its digest enters the name. */
static char *path_of(const char *folder, const struct part_source *source,
                     const struct packed_part *part)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    struct buffer encoded = {0}, path = {0};

    encode_source(&encoded, source);
    SHA256((unsigned char *)encoded.data, encoded.length, digest);
    buffer_free(&encoded);
    buffer_printf(&path, "%s/%" PRIu32 "-", folder, source->key.job_id);
    for (size_t i = 0; i < NAME_DIGEST_BYTES; i++)
        buffer_printf(&path, "%02x", digest[i]);
    buffer_printf(&path, "-%" PRIu32 "-%s.part", part->round, part_kind_name(part->kind));
    return buffer_take(&path);
}

static uint32_t checksum(const void *data, size_t length)
{
    return (uint32_t)crc32_z(0, data, length);
}

int spool_write(const char *folder, const struct part_source *source,
                const struct packed_part *part, struct error *error)
{
    char *path = path_of(folder, source, part);
    struct buffer file = {0};

    encode_text(&file, MAGIC);
    encode_number(&file, FORMAT_VERSION);
    encode_source(&file, source);
    packed_part_encode(&file, part);
    encode_number(&file, checksum(file.data, file.length));
    int status = file_write_atomic(path, file.data, file.length, 0600, error);
    buffer_free(&file);
    free(path);
    return status;
}

/* Fails with errno EINVAL for damage, and ENOTSUP for a later format. */
static struct packed_part *decode_file(const struct buffer *file, struct part_source *source,
                                       struct error *error)
{
    struct codec_input in = {(const unsigned char *)file->data, file->length, false};
    char magic[sizeof MAGIC];

    decode_text(&in, magic, sizeof magic);
    in.failed |= strcmp(magic, MAGIC) != 0;
    if (decode_number(&in) > FORMAT_VERSION) {
        errno = ENOTSUP;
        error_set(error, "a later release wrote it");
        return NULL;
    }
    decode_run_key(&in, &source->key);
    decode_text(&in, source->node, sizeof source->node);
    source->node_count = decode_number(&in);
    struct packed_part *part = packed_part_decode(&in);
    uint32_t expected = checksum(file->data, file->length - in.left);
    if (decode_number(&in) == expected && decode_finish(&in))
        return part;
    packed_part_destroy(part);
    errno = EINVAL;
    error_set(error, "it is cut short or damaged");
    return NULL;
}

static struct packed_part *read_file(const char *path, struct part_source *source,
                                     struct error *error)
{
    struct buffer file = {0};
    struct packed_part *part = NULL;

    if (file_read(path, PART_FRAME_MAX_BODY_BYTES + MAX_HEADER_BYTES, &file, error) == 0) {
        part = decode_file(&file, source, error);
        if (!part)
            error_prefix(error, "%s", path);
    }
    buffer_free(&file);
    return part;
}

struct packed_part *spool_read(const char *folder, const struct part_source *source,
                               const struct packed_part *part, struct error *error)
{
    char *path = path_of(folder, source, part);
    struct part_source stored;
    struct packed_part *copy = read_file(path, &stored, error);

    free(path);
    return copy;
}

void spool_remove(const char *folder, const struct part_source *source,
                  const struct packed_part *part)
{
    char *path = path_of(folder, source, part);

    unlink(path);
    free(path);
}

size_t spool_footprint(const struct packed_part *part)
{
    return roundup(part->length + MAX_HEADER_BYTES, BLOCK_BYTES);
}

int spool_check(const char *folder, struct error *error)
{
    struct stat status;

    if (trust_path(folder, geteuid(), error) < 0)
        return -1;
    if (stat(folder, &status) < 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)))
        return error_set(error, "%s must be a folder that only the reporter's user can write",
                         folder);
    return 0;
}

static void scan_file(const char *folder, const char *name, spool_visitor *visit, void *context)
{
    char *path = xasprintf("%s/%s", folder, name);
    struct part_source source;
    struct error error;

    if (fnmatch("*.part.tmp-*", name, 0) == 0) {
        unlink(path);
    } else if (fnmatch("*.part", name, 0) == 0) {
        struct packed_part *part = read_file(path, &source, &error);

        if (part) {
            /* A file that was copied in by hand gets the name by which it will be looked for. */
            char *proper = path_of(folder, &source, part);
            rename(path, proper);
            free(proper);
            visit(&source, part, context);
        } else if (errno == EINVAL || errno == EFBIG) {
            log_line("dropped %s", error.text);
            unlink(path);
        } else {
            log_line("skipped %s", error.text);
        }
    }
    free(path);
}

/* Names start with the job's number and end with the round. */
void spool_scan(const char *folder, spool_visitor *visit, void *context)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);

    for (int i = 0; i < count; i++) {
        scan_file(folder, entries[i]->d_name, visit, context);
        free(entries[i]);
    }
    free(entries);
}
