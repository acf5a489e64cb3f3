/* Joins the two ends of the job's connections.
 *
 * A node sees only its own end, and sums its ends into flows by rank, role, addresses and server
 * port, so ten thousand short connections are one row. Flows meet on a channel: a client address, a
 * server address and a port. The clients give the bytes both ways; the servers say who listened.
 *
 * Both ends count the same bytes, so a channel with both roles is replaced by links made from one
 * side only. Pairing runs at every finish, on whatever parts have been merged by then, so a flow
 * with no partner is kept: its other end may be in a later part, or outside the job. There are two
 * passes, because bounding a table may have dropped the port from light flows. The first pairs by
 * port; the second pairs what is left between two addresses, if a flow there has lost its port. */
#pragma once

struct profile;

/* Turns the flows whose other end is present into links. The rest stay, for a later merge. */
void pairing_make_links(struct profile *profile);
/* For a part of a very large step: sums by address the light connections that it made within its
 * node, if all nodes together have far more than a profile keeps. No other part can pair them. */
void pairing_sum_flows_within_node(struct profile *part);
/* Lists the flows that stayed as peers outside the profile. */
void pairing_list_endpoints(struct profile *profile);
