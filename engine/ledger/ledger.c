#include "ledger/ledger.h"

#include "base/clock.h"
#include "base/crypto.h"
#include "base/embed.h"
#include "base/text.h"
#include "db/batch.h"
#include "ledger/cut.h"
#include "ledger/redact.h"

#define SIDE_CHARS 8000
#define TOOL_NAME_BYTES 255
/* A smaller result costs less in its row than its digest's index entry would. */
#define SHARED_RESULT_BYTES 512
#define DAY_US INT64_C(86400000000)
#define STORED_BUCKETS 4096
#define STORED_WAYS 4
#define CONDITION_VALUES 7
#define SCOPE_BYTES (sizeof(struct uuid) + sizeof(int64_t))
#define QUOTE_MARK '\1'
#define NO_CONDITION "true /* the condition */"

EMBED(ledger_append_sql, "engine/ledger/append.sql");
EMBED(ledger_complete_sql, "engine/ledger/complete.sql");

enum column {
    AT,
    WORKSPACE,
    USER,
    APP,
    GRANT,
    DURATION,
    TOOL_NAME,
    INITIATOR,
    OUTCOME,
    ARGUMENTS,
    RESULT,
    DIGEST,
    PAYLOAD,
    REQUEST_ID,
    TRACEPARENT,
    FOUND_NOTHING,
    BILLING_CLASS,
    PRICE,
    DEDUCTED,
    QUOTED_PAGE,
    QUOTED_REVISION,
    COLUMNS,
};

struct ledger_row {
    struct db_value values[COLUMNS + CONDITION_VALUES];
    struct str scoped_payload; /* after its workspace and day; absent if it is not to be shared */
    struct ledger_receipt receipt;
    bool hides_echoes;
    bool has_price;
    struct db_batch_item item;
    ledger_done *done;
    void *context;
};

struct writer {
    struct db_pipeline *pipeline;
    struct db_batch *appends;
    struct db_batch *completions;
};

static struct uv_loop_s *ledger_loop;
static const char *ledger_url;
static struct writer usual;
/* A row with a price may wait for its balance's lock, so those have a connection of their own. */
static struct writer paying;
/* Digests of payloads that are known to be committed, newest first in each bucket. */
static struct digest stored[STORED_BUCKETS][STORED_WAYS];
static bool has_stored;
static int64_t pending_rows;
static struct histogram commit_durations;

static struct digest *bucket_of(const struct digest *digest)
{
    return stored[(digest->bytes[0] << 8 | digest->bytes[1]) % STORED_BUCKETS];
}

static bool is_stored(const struct digest *digest)
{
    const struct digest *bucket = bucket_of(digest);
    for (size_t way = 0; way < STORED_WAYS; way++) {
        if (memcmp(&bucket[way], digest, sizeof *digest) == 0) {
            return true;
        }
    }
    return false;
}

static void note_stored(const struct digest *digest)
{
    struct digest *bucket = bucket_of(digest);
    memmove(bucket + 1, bucket, (STORED_WAYS - 1) * sizeof *bucket);
    bucket[0] = *digest;
    has_stored = true;
}

/* A promoted or restored server may lack what the last one had. */
static void forget_stored(struct db_pipeline *reconnected)
{
    (void)reconnected;
    if (has_stored) {
        memset(stored, 0, sizeof stored);
    }
}

static struct str storable_name(struct arena *arena, struct str name)
{
    name = text_truncate(arena, name, TOOL_NAME_BYTES);
    return text_is_storable(name) ? name : text_printable(arena, name);
}

/* The digest covers the workspace and the day, so no two tenants or partitions share one. */
static struct buf begin_payload(struct arena *arena, struct uuid workspace, int64_t day)
{
    struct buf payload = {.arena = arena};
    BUF_PUSH(&payload, workspace);
    BUF_PUSH(&payload, day);
    return payload;
}

/* For a result that needs neither redacting nor cutting, and is mostly a page's revision. */
static void set_quoting_result(struct arena *arena, struct ledger_row *row,
                               const struct ledger_entry *entry, struct str text)
{
    struct buf frame = begin_payload(arena, entry->workspace, row->receipt.day);
    buf_putc(&frame, '"');
    json_write_escaped(&frame, str_head(text, entry->quote.at));
    buf_putc(&frame, QUOTE_MARK);
    json_write_escaped(&frame, str_skip(text, entry->quote.at + entry->quote.len));
    buf_putc(&frame, '"');
    row->values[RESULT] = db_text(entry->written_result);
    row->scoped_payload = buf_str(&frame);
    row->receipt.quote = entry->quote;
}

static bool can_quote(const struct ledger_entry *entry)
{
    struct str written = entry->written_result;
    return entry->quote.page && !uuid_is_nil(entry->workspace) &&
           written.len >= SHARED_RESULT_BYTES &&
           (written.len <= SIDE_CHARS || text_length(written) <= SIDE_CHARS);
}

static void set_result(struct arena *arena, struct ledger_row *row, struct uuid workspace,
                       const struct json *redacted)
{
    struct buf payload = begin_payload(arena, workspace, row->receipt.day);
    cut_json(&payload, redacted, SIDE_CHARS);
    struct str result = str_skip(buf_str(&payload), SCOPE_BYTES);
    row->values[RESULT] = db_text(result);
    if (result.len >= SHARED_RESULT_BYTES && !uuid_is_nil(workspace)) {
        row->scoped_payload = buf_str(&payload);
    }
}

static void refer_to_payload(struct ledger_row *row)
{
    row->values[RESULT] = db_text(STR_NONE);
    row->values[DIGEST] = db_bytes(digest_str(&row->receipt.digest));
    if (row->receipt.quote.page) {
        row->values[QUOTED_PAGE] = db_int(row->receipt.quote.page);
        row->values[QUOTED_REVISION] = db_int(row->receipt.quote.revision);
    }
}

static const struct json *result_of(struct arena *arena, const struct ledger_entry *entry)
{
    return entry->result ? entry->result : json_parse_stored(arena, entry->written_result);
}

struct ledger_row *ledger_row_new(struct arena *arena, const struct ledger_entry *entry)
{
    int64_t day = entry->at_us / DAY_US;
    bool is_known = entry->receipt.day == day && is_stored(&entry->receipt.digest);
    const struct json *result = is_known ? json_new(arena, JSON_NULL) : result_of(arena, entry);
    struct redacted redacted = redact(arena, entry->secret_fields, entry->arguments, result);
    if (is_known && redacted.hides_echoes) {
        is_known = false;
        result = result_of(arena, entry);
        redacted = redact(arena, entry->secret_fields, entry->arguments, result);
    }
    struct buf arguments = {.arena = arena};
    cut_json(&arguments, redacted.arguments, SIDE_CHARS);

    struct ledger_row *row = arena_alloc(arena, sizeof *row);
    *row = (struct ledger_row){.receipt.day = day,
                               .hides_echoes = redacted.hides_echoes,
                               .has_price = entry->charge.price > 0};
    row->values[AT] = db_time(entry->at_us);
    row->values[WORKSPACE] = db_uuid(entry->workspace);
    row->values[USER] = db_uuid(entry->user);
    row->values[APP] = db_uuid(entry->app);
    row->values[GRANT] = db_uuid(entry->grant);
    row->values[DURATION] = db_int(entry->duration_us);
    row->values[TOOL_NAME] = db_text(storable_name(arena, entry->tool));
    row->values[INITIATOR] = db_text(str_from(entry->initiator));
    row->values[OUTCOME] = db_text(str_from(entry->outcome));
    row->values[ARGUMENTS] = db_text(buf_str(&arguments));
    row->values[REQUEST_ID] = db_uuid(entry->trace.request);
    row->values[TRACEPARENT] = db_text(entry->trace.parent);
    row->values[FOUND_NOTHING] = db_bool(entry->found_nothing);
    row->values[BILLING_CLASS] = db_text(entry->charge.class_name);
    row->values[PRICE] = db_int(entry->charge.price);
    row->values[DEDUCTED] = db_int(entry->charge.deducted);
    if (!entry->charge.class_name.ptr) {
        row->values[PRICE].len = row->values[DEDUCTED].len = -1;
    }
    row->values[DIGEST] = db_bytes(STR_NONE);
    row->values[PAYLOAD] = db_text(STR_NONE);
    row->values[QUOTED_PAGE] = row->values[QUOTED_REVISION] = db_int(0);
    row->values[QUOTED_PAGE].len = row->values[QUOTED_REVISION].len = -1;
    if (is_known) {
        row->receipt = entry->receipt;
        refer_to_payload(row);
    } else if (redacted.result == result && can_quote(entry)) {
        set_quoting_result(arena, row, entry, result->text);
    } else {
        set_result(arena, row, entry->workspace, redacted.result);
    }
    return row;
}

struct ledger_receipt ledger_row_receipt(const struct ledger_row *row)
{
    return row->values[DIGEST].ptr && !row->hides_echoes ? row->receipt
                                                         : (struct ledger_receipt){0};
}

/* Its result stays in the row: an uncommitted payload would make other calls wait for this one. */
void ledger_insert(struct db *db, struct ledger_row *row)
{
    struct db_value arrays[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++) {
        arrays[i] = db_array(db->arena, row->values[i], &row->values[i], 1, 1);
    }
    db_execute(db, ledger_append_sql, arrays, COLUMNS);
}

static void on_appended(struct db_batch_item *item, enum db_failure failure, struct db_rows rows)
{
    failure = rows.count ? DB_REJECTED : failure;
    struct ledger_row *row = CONTAINER_OF(item, struct ledger_row, item);
    if (!failure && row->values[PAYLOAD].ptr && !is_stored(&row->receipt.digest)) {
        note_stored(&row->receipt.digest);
    }
    pending_rows--;
    row->done(row->context, failure);
}

static void add_to(struct db_batch *batch, struct ledger_row *row, ledger_done *done, void *context)
{
    if (row->scoped_payload.ptr) {
        row->receipt.digest = crypto_sha256(row->scoped_payload);
        refer_to_payload(row);
        row->values[PAYLOAD] =
            db_text(is_stored(&row->receipt.digest) ? STR_NONE
                                                    : str_skip(row->scoped_payload, SCOPE_BYTES));
    }
    row->done = done;
    row->context = context;
    row->item = (struct db_batch_item){row->values, COLUMNS, on_appended, NULL};
    pending_rows++;
    db_batch_add(batch, &row->item);
}

static struct db_batch *commits_new(struct db_pipeline *pipeline, const char *sql)
{
    return db_batch_timed(db_batch_new(pipeline, sql, 1), &commit_durations);
}

static struct writer writer_start(const char *name)
{
    struct db_pipeline *pipeline = db_pipeline_start(
        ledger_loop,
        (struct db_pipeline_options){.name = name, .url = ledger_url, .on_connect = forget_stored});
    return (struct writer){pipeline, commits_new(pipeline, ledger_append_sql),
                           commits_new(pipeline, ledger_complete_sql)};
}

static const struct writer *writer_of(const struct ledger_row *row)
{
    if (row->has_price && !paying.pipeline) {
        paying = writer_start("the ledger of paid calls");
    }
    return row->has_price ? &paying : &usual;
}

void ledger_append(struct ledger_row *row, ledger_done *done, void *context)
{
    add_to(writer_of(row)->appends, row, done, context);
}

void ledger_complete(struct ledger_row *row, ledger_done *done, void *context)
{
    row->scoped_payload = STR_NONE;
    add_to(writer_of(row)->completions, row, done, context);
}

struct db_batch *ledger_condition(const char *lookup)
{
    struct str append = str_from(ledger_append_sql);
    struct str before =
        str_head(append, (size_t)(str_find(append, STR(NO_CONDITION)) - append.ptr));
    struct buf sql = {.arena = db_pipeline_arena(usual.pipeline)};
    buf_printf(&sql, "%.*s(SELECT count(*) = cardinality($1) FROM (", STR_FMT(before));
    /* The look-up's values follow the row's. */
    int version = 0;
    for (const char *c = lookup; *c; c++) {
        buf_putc(&sql, *c);
        if (*c == '$') {
            int number = COLUMNS + *++c - '0';
            version = number > version ? number : version;
            buf_int(&sql, number);
        }
    }
    buf_printf(&sql, ") found (caller, version) WHERE version = $%d[caller])%s", version,
               before.ptr + before.len + strlen(NO_CONDITION));
    return commits_new(usual.pipeline, arena_copy(sql.arena, buf_str(&sql)).ptr);
}

void ledger_append_if(struct ledger_row *row, struct db_batch *condition,
                      const struct db_batch_item *lookup, ledger_done *done, void *context)
{
    add_to(condition, row, done, context);
    memcpy(&row->values[COLUMNS], lookup->values, lookup->count * sizeof *lookup->values);
    row->item.count += lookup->count;
}

void ledger_write_metrics(struct buf *out)
{
    const char *name = "mcp_ledger_commit_seconds";
    metrics_declare(out, name, "histogram", "Group commits of ledger rows.");
    metrics_histogram(out, name, "", &commit_durations);
    metrics_single(out, "mcp_ledger_pending_rows", "gauge", "Rows that await a group commit.",
                   pending_rows);
}

void ledger_prepare(struct db *db)
{
    db_query(db, "SELECT prepare_ledger($1)", db_time(clock_us(CLOCK_REALTIME)));
}

void ledger_start(struct uv_loop_s *loop, const char *database_url)
{
    ledger_loop = loop;
    ledger_url = database_url;
    usual = writer_start("the ledger");
}

void ledger_stop(void)
{
    db_pipeline_stop(usual.pipeline);
    if (paying.pipeline) {
        db_pipeline_stop(paying.pipeline);
    }
}
