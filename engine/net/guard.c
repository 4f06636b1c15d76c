#include "net/guard.h"

#define NAT64_RANGE "64:ff9b::/96"
/* IPv4, and the one block of IPv6 that is given out for the internet. */
#define UNICAST_RANGES "0.0.0.0/0 2000::/3"
#define SPECIAL_RANGES                                                                             \
    "0.0.0.0/8 127.0.0.0/8 "                                     /* this host */                   \
    "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.168.0.0/16 "     /* private and shared */          \
    "169.254.0.0/16 168.63.129.16 "                              /* link-local, Azure's host */    \
    "192.0.0.0/24 198.18.0.0/15 2001::/23 "                      /* protocols and benchmarks */    \
    "192.0.2.0/24 198.51.100.0/24 203.0.113.0/24 2001:db8::/32 " /* documentation */               \
    "3fff::/20 "                                                                                   \
    "192.88.99.0/24 2002::/16 " /* 6to4 */                                                         \
    "224.0.0.0/3"               /* multicast and reserved */

static bool in_ranges(struct str ranges, const struct address *address)
{
    while (ranges.len) {
        struct address_range range;
        /* ::/0 holds the mapped form of every IPv4 address, but does not mean them. */
        if (address_range_parse(str_cut(&ranges, ' '), &range) &&
            address_is_ipv4(&range.first) == address_is_ipv4(address) &&
            address_range_has(&range, address)) {
            return true;
        }
    }
    return false;
}

bool guard_permits(struct str allowed, struct str host, const struct address *address)
{
    /* A NAT64 gateway would connect to the IPv4 address in the last four bytes. */
    struct address target =
        in_ranges(STR(NAT64_RANGE), address) ? address_from_ipv4(address->bytes + 12) : *address;
    return (in_ranges(STR(UNICAST_RANGES), &target) && !in_ranges(STR(SPECIAL_RANGES), &target)) ||
           in_ranges(allowed, &target) || (host.len && str_has_word(allowed, host));
}
