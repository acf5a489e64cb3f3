/* The job's web page as one file that needs no server and makes no request. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/buffer.h"

void render_html(struct profile *profile, struct buffer *out);
