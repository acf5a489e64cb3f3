#include "lib/config/config.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <ini.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/parse.h"
#include "lib/util/spelling.h"

const char config_default_path[] = DCPROF_SYSCONFDIR "/dcprof/dcprof.conf";

struct value_type {
    bool (*parse)(const char *text, void *member);
    const char *expected;
};

struct setting {
    const char *name;
    const struct value_type *type;
    size_t offset;
    const char *initial;
};

struct config_section {
    const char *name;
    size_t offset;
    const struct setting *(*keys)(void); /* ends with a NULL name */
};

static bool read_text(const char *text, void *member)
{
    return snprintf(member, CONFIG_TEXT_BYTES, "%s", text) < CONFIG_TEXT_BYTES;
}

static bool read_int(const char *text, void *member)
{
    static const char suffixes[] = "KMGT";
    char digits[32];
    size_t length = (size_t)snprintf(digits, sizeof digits, "%s", text);

    if (length == 0 || length >= sizeof digits)
        return false;
    const char *suffix = strchr(suffixes, digits[length - 1]);
    int shift = suffix ? 10 * (int)(suffix - suffixes + 1) : 0;
    if (suffix)
        digits[length - 1] = '\0';
    if (!parse_int(digits, 0, INT64_MAX >> shift, member))
        return false;
    *(int64_t *)member <<= shift;
    return true;
}

static bool read_real(const char *text, void *member)
{
    return parse_real(text, 0, DBL_MAX, member);
}

static bool read_bool(const char *text, void *member)
{
    static const char *const no_then_yes[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};

    for (size_t i = 0; i < ARRAY_SIZE(no_then_yes); i++) {
        if (strcasecmp(text, no_then_yes[i]) == 0) {
            *(bool *)member = i % 2;
            return true;
        }
    }
    return false;
}

static const struct value_type type_TEXT = {read_text, "shorter text"};
static const struct value_type type_INT = {
    read_int, "a whole number, 0 or more, which may end in K, M, G or T"};
static const struct value_type type_REAL = {read_real, "a number, 0 or more"};
static const struct value_type type_BOOL = {read_bool, "yes or no"};

#define KEY(type, name, initial, description) {#name, &type_##type, offsetof(self, name), initial},
#define DEFINE_KEYS(section, KEYS)                           \
    static const struct setting *section##_keys(void)        \
    {                                                        \
        typedef struct section##_config self;                \
        static const struct setting keys[] = {KEYS(KEY){0}}; \
        return keys;                                         \
    }
CONFIG_SECTIONS(DEFINE_KEYS)

#define SECTION(section, KEYS) {#section, offsetof(struct config, section), section##_keys},
static const struct config_section sections[] = {CONFIG_SECTIONS(SECTION)};

static bool assign(struct config *config, const struct config_section *section,
                   const struct setting *key, const char *text)
{
    return key->type->parse(text, (char *)config + section->offset + key->offset);
}

void config_set_defaults(struct config *config)
{
    memset(config, 0, sizeof *config);
    for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
        for (const struct setting *key = sections[i].keys(); key->name; key++)
            assign(config, &sections[i], key, key->initial);
}

/* Only the first error is kept: later ones often follow from it. */
struct config_reader {
    struct config *config;
    FILE *file;
    int line;
    int error_line;
    struct error *error;
};

static int set_key(struct config *config, const char *section_name, const char *name,
                   const char *value, struct error *error)
{
    const struct config_section *nearest_section = NULL;
    const struct setting *nearest = NULL;
    size_t nearest_cost = SIZE_MAX;

    for (const struct config_section *s = sections; s < sections + ARRAY_SIZE(sections); s++) {
        for (const struct setting *key = s->keys(); key->name; key++) {
            size_t cost = 2 * spelling_distance(name, key->name) + !!strcmp(section_name, s->name);

            if (cost < nearest_cost) {
                nearest_section = s;
                nearest = key;
                nearest_cost = cost;
            }
        }
    }
    if (nearest_cost == 1)
        return error_set(error, "'%s' belongs in [%s], not in [%s]", name, nearest_section->name,
                         section_name);
    if (nearest_cost > 0)
        return error_set(error, "unknown key '%s' in [%s]; the nearest is '%s' in [%s]", name,
                         section_name, nearest->name, nearest_section->name);
    if (!assign(config, nearest_section, nearest, value))
        return error_set(error, "%s is '%.60s'; expected %s", name, value, nearest->type->expected);
    return 0;
}

/* inih would keep the quotes as part of the value. */
static const char *unquoted(const char *value, char inside[CONFIG_TEXT_BYTES])
{
    size_t length = strlen(value);

    if (length < 2 || length - 2 >= CONFIG_TEXT_BYTES || !strchr("\"'", value[0]) ||
        strchr(value + 1, value[0]) != value + length - 1)
        return value;
    snprintf(inside, CONFIG_TEXT_BYTES, "%.*s", (int)length - 2, value + 1);
    return inside;
}

static int on_key(void *context, const char *section, const char *name, const char *value)
{
    struct config_reader *reader = context;
    char inside[CONFIG_TEXT_BYTES];

    if (!reader->error_line &&
        set_key(reader->config, section, name, unquoted(value, inside), reader->error) < 0)
        reader->error_line = reader->line;
    return 1;
}

/* Text from a web page has no-break spaces. A comment may follow a value, as in slurm.conf. inih
 * would read an indented key as more of the last value. Returns whether there was a comment. */
static bool clean_line(char *line)
{
    for (char *space; (space = strstr(line, "\xc2\xa0"));)
        space[0] = space[1] = ' ';

    size_t indent = strspn(line, " \t");
    memmove(line, line + indent, strlen(line + indent) + 1);
    for (char *mark = line; (mark = strpbrk(mark, "#;")); mark++) {
        if (mark == line || isblank((unsigned char)mark[-1])) {
            *mark = '\0';
            return true;
        }
    }
    return false;
}

/* Passes over the rest of a line, and says whether there was any. */
static bool skip_excess(FILE *file)
{
    bool any = false;

    for (int c; (c = getc(file)) != EOF && c != '\n';)
        any |= c != '\r';
    return any;
}

/* inih would split a long line silently, and take a file with CR line ends for one line. */
static char *next_line(char *line, int size, void *context)
{
    struct config_reader *reader = context;

    if (reader->error_line || !fgets(line, size, reader->file))
        return NULL;
    reader->line++;

    const char *end = line + strcspn(line, "\r\n");
    bool goes_on = end[strspn(end, "\r\n")] != '\0';
    bool is_cut = !strchr(line, '\n') && skip_excess(reader->file);
    bool has_comment = clean_line(line);

    if (goes_on)
        error_set(reader->error, "a line ends in CR alone; save the file with Unix line ends");
    else if (is_cut && !has_comment)
        error_set(reader->error, "the line is longer than %d characters", size - 1);
    else
        return line;
    reader->error_line = reader->line;
    return NULL;
}

int config_load(struct config *config, const char *path, struct error *error)
{
    struct config_reader reader = {.config = config, .error = error};

    config_set_defaults(config);
    reader.file = fopen(path, "re");
    if (!reader.file)
        return error_errno(error, "%s", path);
    int syntax_line = ini_parse_stream(next_line, &reader, on_key, &reader);
    int status = ferror(reader.file) ? error_errno(error, "%s", path) : 0;
    fclose(reader.file);

    if (syntax_line)
        return error_set(error, "%s:%d: expected [section] or key = value", path, syntax_line);
    return reader.error_line ? error_prefix(error, "%s:%d", path, reader.error_line) : status;
}

int config_load_for_user(struct config *config, struct error *error)
{
    const char *path = secure_getenv("DCPROF_CONF");

    if (path && *path)
        return config_load(config, path, error);
    if (access(config_default_path, F_OK) == 0 || errno != ENOENT)
        return config_load(config, config_default_path, error);
    config_set_defaults(config);
    return 0;
}
