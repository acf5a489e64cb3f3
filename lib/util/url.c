#include "lib/util/url.h"

#include <ctype.h>
#include <string.h>

void url_append_escaped(struct buffer *url, const char *text)
{
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (*byte < 0x80 && (isalnum(*byte) || strchr("-._~", *byte)))
            buffer_append(url, byte, 1);
        else
            buffer_printf(url, "%%%02X", *byte);
    }
}

void url_append_query(struct buffer *url, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_printf(url, "%c%s=", url->length && strchr(url->data, '?') ? '&' : '?', name);
    url_append_escaped(url, value);
}
