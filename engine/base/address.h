/* IP addresses and ranges. */
#pragma once

#include "base/arena.h"

struct sockaddr;

/* An IPv4 address is held as its IPv4-mapped form, so the two spellings are one address. */
struct address {
    uint8_t bytes[16];
};

struct address_range {
    struct address first;
    unsigned bits;
};

/* Reads ADDRESS or ADDRESS/BITS. */
bool address_range_parse(struct str text, struct address_range *range);
bool address_range_has(const struct address_range *range, const struct address *address);
/* False unless it is an internet socket's. */
bool address_of_socket(const struct sockaddr *socket, struct address *address);
bool address_is_ipv4(const struct address *address);
/* Takes four bytes. */
struct address address_from_ipv4(const void *ipv4);
/* An IPv4 address is written with dots. */
struct str address_text(struct arena *arena, const struct address *address);
