/* How long to wait after a failed upload. */
#pragma once

/* The pause doubles with each earlier failure in a row, up to `longest_s`. Half of it is random, so
 * that the nodes do not all return to the server at once. The server's Retry-After is added. */
double backoff_pause_s(unsigned earlier_failures, double longest_s, double retry_after_s);
