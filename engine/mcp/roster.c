#include "mcp/roster.h"

#include <malloc.h>

#define MAX_STREAMS 100000
#define MAX_STREAMS_PER_GRANT 1000
#define MAX_FED_STREAMS_PER_GRANT 100 /* each may hold a connection to an upstream */
#define MAX_WATCHES_PER_GRANT 10000
#define GRANT_BUCKETS 1024
#define CROWD 1000

LIST_HEAD(entries, roster_entry);

static struct entries by_grant[GRANT_BUCKETS];
static size_t stream_count;

static struct entries *bucket_of(struct uuid grant)
{
    return &by_grant[(grant.bytes[0] << 8 | grant.bytes[1]) % GRANT_BUCKETS];
}

const char *roster_limit(const struct outlook *outlook)
{
    size_t streams = 0;
    size_t fed_streams = 0;
    size_t watches = outlook->sight_count;
    struct roster_entry *entry;
    LIST_FOREACH (entry, bucket_of(outlook->authority.grant), siblings) {
        if (uuid_eq(entry->grant, outlook->authority.grant)) {
            streams++;
            fed_streams += entry->is_fed;
            watches += entry->watch_count;
        }
    }
    if (streams >= MAX_STREAMS_PER_GRANT || watches > MAX_WATCHES_PER_GRANT) {
        return "This connection is at its limit of 1,000 streams, or of 10,000 pages and lists "
               "watched. Close a stream first.";
    }
    if (fed_streams >= MAX_FED_STREAMS_PER_GRANT) {
        return "This connection is at its limit of 100 streams that hear from upstreams. Close a "
               "stream first.";
    }
    return stream_count < MAX_STREAMS ? NULL : "The server is at its limit of 100,000 streams.";
}

void roster_add(struct roster_entry *entry)
{
    LIST_INSERT_HEAD(bucket_of(entry->grant), entry, siblings);
    stream_count++;
}

void roster_remove(struct roster_entry *entry)
{
    LIST_REMOVE(entry, siblings);
    stream_count--;
}

void roster_each(void (*visit)(struct roster_entry *entry, void *context), void *context)
{
    for (size_t i = 0; stream_count && i < GRANT_BUCKETS; i++) {
        struct roster_entry *entry;
        LIST_FOREACH (entry, &by_grant[i], siblings) {
            visit(entry, context);
        }
    }
}

/* A crowd that has come or gone leaves freed memory between the streams, where malloc keeps it. */
void roster_trim(void)
{
    static size_t count_at_trim;
    static size_t count_at_tick;
    if (stream_count == count_at_tick &&
        (stream_count >= count_at_trim + CROWD || stream_count + CROWD <= count_at_trim)) {
        count_at_trim = stream_count;
        malloc_trim(0);
    }
    count_at_tick = stream_count;
}
