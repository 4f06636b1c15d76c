#include "base/embed.h"
#include "db/batch.h"
#include "gate/lease.h"
#include "link/server.h"
#include "link/workers.h"
#include "site/site.h"

#include <sys/utsname.h>

/* A change of gate is a revocation, so this bounds only what a dead entry holds of the cache. */
#define TTL_MS 600000
#define MAX_OPEN_LOOKUPS 16384

EMBED(site_reader_find_sql, "engine/site/reader_find.sql");
EMBED(site_reader_heard_sql, "engine/site/reader_heard.sql");
EMBED(site_reader_note_sql, "engine/site/reader_note.sql");

struct lookup {
    struct db_batch_item item;
    struct db_value values[2];
    struct arena *arena;
    struct link *link;
    uint64_t id;
    uint64_t epoch;
    struct uuid workspace; /* these two are nil unless the node may take a closed site for public */
    struct uuid gate;
    struct link_receipt receipt;
};

static struct db_batch *finds;
static struct db_pipeline *notes;
static struct str node;
static size_t open_lookups;

static struct wire_principal answer_of(struct db_rows row)
{
    struct wire_principal answer = {.counter = (uint64_t)db_get_int(row, 0, 0),
                                    .authority.grant = db_get_uuid(row, 0, 4),
                                    .workspace = db_get_uuid(row, 0, 1),
                                    .ttl_ms = TTL_MS};
    int64_t life_ms = db_get_int(row, 0, 3);
    if (uuid_is_nil(answer.workspace)) {
        answer.verdict = WIRE_TOKEN_BARRED;
        answer.ttl_ms = WIRE_HEARTBEAT_MS;
    } else if (db_get_bool(row, 0, 2)) {
        answer.scope = STR(WIRE_SITE_PUBLIC);
    } else if (life_ms <= 0) {
        answer.verdict = WIRE_TOKEN_BAD;
    } else if (life_ms < TTL_MS) {
        answer.ttl_ms = (uint32_t)life_ms;
    }
    return answer;
}

static void finish(struct link_receipt *receipt, bool has_heard_of_gate)
{
    struct lookup *lookup = CONTAINER_OF(receipt, struct lookup, receipt);
    if (has_heard_of_gate) {
        struct db_value note[] = {db_uuid(lookup->workspace), db_text(node), db_uuid(lookup->gate)};
        db_pipeline_send(notes, site_reader_heard_sql, note, COUNT_OF(note), NULL, NULL);
    }
    open_lookups--;
    arena_free(lookup->arena);
}

static void on_found(struct db_batch_item *item, enum db_failure failure, struct db_rows rows)
{
    struct lookup *lookup = CONTAINER_OF(item, struct lookup, item);
    struct wire_principal answer =
        failure ? (struct wire_principal){.verdict = WIRE_TOKEN_UNCHECKED} : answer_of(rows);
    answer.epoch = lookup->epoch;
    if (failure || uuid_is_nil(lookup->gate)) {
        link_answer_lookup(lookup->link, lookup->id, &answer);
        finish(&lookup->receipt, false);
    } else {
        link_answer_with_receipt(lookup->link, lookup->id, &answer, &lookup->receipt);
    }
}

static void find(void *context, enum db_failure failure, struct db_rows rows)
{
    struct lookup *lookup = context;
    if (failure) {
        on_found(&lookup->item, failure, rows);
    } else {
        lookup->workspace = db_get_uuid(rows, 0, 0);
        lookup->gate = db_get_uuid(rows, 0, 1);
        db_batch_add(finds, &lookup->item);
    }
}

/*
 * nginx remembers the answer to a question with no pass. The node is noted first and the gate read
 * second, so whoever closes the site either finds the note, or is seen here.
 */
void reader_look_up(struct link *link, uint64_t id, const struct wire_reader *reader)
{
    struct arena *arena = arena_new();
    struct lookup *lookup = ARENA_NEW(arena, struct lookup);
    *lookup = (struct lookup){
        .item = {.values = lookup->values, .count = COUNT_OF(lookup->values), .done = on_found},
        .values = {db_text(arena_copy(arena, reader->workspace)),
                   db_bytes(arena_copy(arena, reader->pass))},
        .arena = arena,
        .link = link,
        .id = id,
        .epoch = lease_revocations()->epoch,
        .receipt.done = finish,
    };
    struct db_value note[] = {lookup->values[0], db_text(node)};
    bool has_room = ++open_lookups <= MAX_OPEN_LOOKUPS;
    if (has_room && reader->pass.len) {
        db_batch_add(finds, &lookup->item);
    } else if (!has_room ||
               !db_pipeline_send(notes, site_reader_note_sql, note, COUNT_OF(note), find, lookup)) {
        on_found(&lookup->item, DB_UNAVAILABLE, (struct db_rows){0});
    }
}

void readers_start(const struct config *config, struct db_pipeline *reads,
                   struct db_pipeline *writes)
{
    struct utsname host;
    uname(&host);
    node = arena_printf(db_pipeline_arena(writes), "%s:%s", host.nodename, config->socket);
    notes = writes;
    finds = db_batch_new(reads, site_reader_find_sql, 1);
}
