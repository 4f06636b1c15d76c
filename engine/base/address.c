#include "base/address.h"

#include <arpa/inet.h>

#define MAPPED_BITS 96
#define ALL_BITS 128

static const struct address_range mapped = {{{[10] = 0xff, 0xff}}, MAPPED_BITS};

struct address address_from_ipv4(const void *ipv4)
{
    struct address address = mapped.first;
    memcpy(address.bytes + MAPPED_BITS / 8, ipv4, sizeof(struct in_addr));
    return address;
}

bool address_is_ipv4(const struct address *address)
{
    return address_range_has(&mapped, address);
}

bool address_range_parse(struct str text, struct address_range *range)
{
    char name[INET6_ADDRSTRLEN] = "";
    struct str bits_text = text;
    struct str first = str_cut(&bits_text, '/');
    if (!first.len || first.len >= sizeof name) {
        return false;
    }
    memcpy(name, first.ptr, first.len);

    struct in_addr ipv4;
    int64_t skipped = 0;
    if (inet_pton(AF_INET, name, &ipv4) == 1) {
        range->first = address_from_ipv4(&ipv4);
        skipped = MAPPED_BITS;
    } else if (inet_pton(AF_INET6, name, range->first.bytes) != 1) {
        return false;
    }
    int64_t bits = ALL_BITS - skipped;
    if (first.len < text.len &&
        (!str_to_int(bits_text, &bits) || bits < 0 || bits > ALL_BITS - skipped)) {
        return false;
    }
    range->bits = (unsigned)(skipped + bits);
    return true;
}

bool address_range_has(const struct address_range *range, const struct address *address)
{
    unsigned whole = range->bits / 8;
    unsigned rest = range->bits % 8;
    return memcmp(range->first.bytes, address->bytes, whole) == 0 &&
           (!rest || (range->first.bytes[whole] ^ address->bytes[whole]) >> (8 - rest) == 0);
}

bool address_of_socket(const struct sockaddr *socket, struct address *address)
{
    if (socket->sa_family == AF_INET) {
        *address = address_from_ipv4(&((const struct sockaddr_in *)socket)->sin_addr);
    } else if (socket->sa_family == AF_INET6) {
        memcpy(address->bytes, &((const struct sockaddr_in6 *)socket)->sin6_addr, sizeof *address);
    }
    return socket->sa_family == AF_INET || socket->sa_family == AF_INET6;
}

struct str address_text(struct arena *arena, const struct address *address)
{
    bool is_ipv4 = address_is_ipv4(address);
    return str_from(inet_ntop(is_ipv4 ? AF_INET : AF_INET6,
                              address->bytes + (is_ipv4 ? MAPPED_BITS / 8 : 0),
                              arena_alloc(arena, INET6_ADDRSTRLEN), INET6_ADDRSTRLEN));
}
