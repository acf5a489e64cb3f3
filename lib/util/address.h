/* IP addresses as profiles write them. Each address has one spelling, so that the two ends of a
 * connection agree: an IPv4 address mapped into IPv6 is plain IPv4. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

/* `family` is AF_INET or AF_INET6, and `bytes` are in network order. Returns `text`. */
char *address_format(int family, const void *bytes, char text[INET6_ADDRSTRLEN]);
/* Respells an address without a port; false if it is none. */
bool address_normalise(const char *address, char text[INET6_ADDRSTRLEN]);

/* "10.0.0.1:80" or "[::1]:80", to be freed. A negative port is left out, and NULL gives NULL. */
char *address_with_port(const char *address, int64_t port);
bool address_is_loopback(const char *address);
