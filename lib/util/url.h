/* Putting text into a URL. */
#pragma once

#include "lib/util/buffer.h"

/* Appends the text with all but letters, digits and `-._~` percent-encoded. */
void url_append_escaped(struct buffer *url, const char *text);
/* Appends "?name=value" or "&name=value", escaped. A NULL value appends nothing. */
void url_append_query(struct buffer *url, const char *name, const char *value);
