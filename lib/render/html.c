/* The page's own files are built in, and its modules travel as data: URLs in an import map. */
#include "lib/render/html.h"

#include <ctype.h>
#include <string.h>

#include "lib/profile/json.h"
#include "lib/util/alloc.h"

#define EMBED(symbol, file)                                                            \
    __asm__(".pushsection .rodata\n.hidden " #symbol "\n.global " #symbol "\n" #symbol \
            ":\n.incbin \"web/" file "\"\n.byte 0\n.popsection");                      \
    extern const char symbol[];

EMBED(web_style, "style.css")
EMBED(web_chart, "chart.min.js")
#define ENTRY(name) EMBED(web_module_##name, #name ".js")
#include "web_modules.inc"
#undef ENTRY

static const struct module {
    const char *name;
    const char *source;
} modules[] = {
#define ENTRY(name) {#name, web_module_##name},
#include "web_modules.inc"
};

static void append_replacing(struct buffer *out, const char *text, const char *old, const char *new)
{
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old)) {
        buffer_append(out, text, (size_t)(found - text));
        buffer_puts(out, new);
    }
    buffer_puts(out, text);
}

/* A data: URL has no folder for "./" to mean, so imports become names from the map. */
static void append_module(struct buffer *out, const struct module *module)
{
    struct buffer source = {0};

    append_replacing(&source, module->source, "from './", "from 'dcprof/");
    buffer_printf(out, "\"dcprof/%s.js\":\"data:text/javascript;charset=utf-8,", module->name);
    for (const unsigned char *c = (unsigned char *)source.data; *c; c++) {
        if (*c < 0x80 && (isalnum(*c) || strchr(" ()[]{}.,;:=+-*/_'`$", *c)))
            buffer_append(out, c, 1);
        else
            buffer_printf(out, "%%%02X", *c);
    }
    buffer_puts(out, "\"");
    buffer_free(&source);
}

void render_html(struct profile *profile, struct buffer *out)
{
    struct buffer json = {0};

    buffer_printf(out,
                  "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:\">\n"
                  "<title>dcprof</title>\n<style>\n%s</style>\n<main></main>\n"
                  "<noscript>This report needs JavaScript.</noscript>\n"
                  "<script type=\"importmap\">{\"imports\":{",
                  web_style);
    for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
        buffer_puts(out, i ? ",\n" : "\n");
        append_module(out, &modules[i]);
    }
    buffer_printf(out, "}}</script>\n<script>\n%s\n</script>\n", web_chart);

    /* Without a '<', nothing in a job's names can end the element. */
    profile_write_json(profile, &json);
    buffer_puts(out, "<script type=\"application/json\" id=\"profile\">\n");
    append_replacing(out, json.data, "<", "\\u003c");
    buffer_puts(out, "</script>\n<script type=\"module\">import 'dcprof/app.js';</script>\n");
    buffer_free(&json);
}
