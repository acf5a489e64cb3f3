#include "daemon/collector/kernel_files.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/util/file.h"

/* mountstats takes several kilobytes for each NFS mount. */
enum {
    MAX_FILE_BYTES = 16 << 20
};

const char *kernel_read(struct kernel_files *files, const char *format, ...)
{
    char path[PATH_MAX];
    int root_length = snprintf(path, sizeof path, "%s", files->root);
    struct error ignored;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(path + root_length, sizeof path - root_length, format, arguments);
    va_end(arguments);

    files->text.length = 0;
    return file_read(path, MAX_FILE_BYTES, &files->text, &ignored) < 0 ? "" : files->text.data;
}

void kernel_glob(struct kernel_files *files, const char *pattern,
                 void (*visit)(struct kernel_files *files, const char *path, void *context),
                 void *context)
{
    char rooted[PATH_MAX];
    glob_t matches;

    snprintf(rooted, sizeof rooted, "%s%s", files->root, pattern);
    if (glob(rooted, 0, NULL, &matches) != 0)
        return;
    for (size_t i = 0; i < matches.gl_pathc; i++)
        visit(files, matches.gl_pathv[i] + strlen(files->root), context);
    globfree(&matches);
}

bool kernel_has(const struct kernel_files *files, const char *directory, const char *name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s%s/%s", files->root, directory, name);
    return access(path, F_OK) == 0;
}

void kernel_files_free(struct kernel_files *files)
{
    buffer_free(&files->text);
}

const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');

    return end && end[1] ? end + 1 : NULL;
}

const char *after_key(const char *text, const char *key)
{
    size_t length = strlen(key);

    for (const char *line = text; line; line = next_line(line))
        if (strncmp(line, key, length) == 0 && isblank((unsigned char)line[length]))
            return line + length;
    return "";
}

size_t read_numbers(const char *text, uint64_t *numbers, size_t limit)
{
    size_t count = 0;

    for (char *end; count < limit; text = end) {
        text += strspn(text, " \t");
        if (!isdigit((unsigned char)*text))
            break;
        numbers[count++] = strtoull(text, &end, 10);
    }
    return count;
}

int64_t scaled_number(const char *text, int64_t scale)
{
    uint64_t number;
    int64_t scaled;

    if (!read_numbers(text, &number, 1) || __builtin_mul_overflow(number, scale, &scaled))
        return NONE;
    return scaled;
}

int64_t value_of_key(const char *text, const char *key)
{
    return scaled_number(after_key(text, key), 1);
}
