#include "lib/util/address.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>

#include "lib/util/alloc.h"

char *address_format(int family, const void *bytes, char text[INET6_ADDRSTRLEN])
{
    static const uint8_t mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};

    if (family == AF_INET6 && memcmp(bytes, mapped_prefix, sizeof mapped_prefix) == 0)
        inet_ntop(AF_INET, (const uint8_t *)bytes + sizeof mapped_prefix, text, INET6_ADDRSTRLEN);
    else
        inet_ntop(family, bytes, text, INET6_ADDRSTRLEN);
    return text;
}

bool address_normalise(const char *address, char text[INET6_ADDRSTRLEN])
{
    int family = strchr(address, ':') ? AF_INET6 : AF_INET;
    struct in6_addr bytes;

    return inet_pton(family, address, &bytes) == 1 && address_format(family, &bytes, text);
}

char *address_with_port(const char *address, int64_t port)
{
    if (!address || port < 0)
        return xstrdup(address);
    return xasprintf(strchr(address, ':') ? "[%s]:%" PRId64 : "%s:%" PRId64, address, port);
}

bool address_is_loopback(const char *address)
{
    return strncmp(address, "127.", 4) == 0 || strcmp(address, "::1") == 0;
}
