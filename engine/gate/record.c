#include "gate/record.h"

#include "base/clock.h"

/* As the tool gets them; or else as sent, with the declared ones first, ahead of any padding. */
static const struct json *recorded_arguments(const struct invocation *inv)
{
    if (inv->call.arguments) {
        return inv->call.arguments;
    }
    const struct json *declared =
        json_get(inv->call.tool ? inv->call.tool->usual.schema : NULL, "properties");
    if (!json_is(inv->arguments, JSON_OBJECT)) {
        return inv->arguments;
    }
    struct json *sorted = json_new(inv->arena, JSON_OBJECT);
    for (int wanted = 1; wanted >= 0; wanted--) {
        JSON_EACH (member, inv->arguments) {
            if ((json_member(declared, member->key) != NULL) == wanted) {
                json_push(sorted, json_share(inv->arena, member));
            }
        }
    }
    return sorted;
}

static const char *outcome_of(const struct call *call)
{
    return call->refusal ? call->refusal : "ok";
}

/* A call that is refused is free, unless it may have taken effect. */
static bool is_free(const struct call *call)
{
    return call->refusal && !call->has_spent && strcmp(call->refusal, LEDGER_OUTCOME_UNKNOWN) != 0;
}

static struct ledger_charge charge_of(const struct invocation *inv)
{
    if (!inv->meter) {
        return (struct ledger_charge){0};
    }
    bool is_due = inv->meter->is_billed && !is_free(&inv->call);
    return (struct ledger_charge){inv->meter->class_name, inv->meter->price,
                                  is_due ? inv->meter->price : 0};
}

bool record_is_paid(const struct invocation *inv)
{
    return charge_of(inv).deducted > 0;
}

static const struct json *result_of(const struct call *call)
{
    if (call->json || (call->written_text.ptr && !call->text.ptr)) {
        return call->json;
    }
    return json_string(call->arena, call->text);
}

struct ledger_row *record_row(const struct invocation *inv)
{
    const struct call *call = &inv->call;
    struct ledger_entry entry = {
        .at_us = inv->started_at_us,
        .duration_us = clock_us(CLOCK_MONOTONIC) - inv->started_monotonic_us,
        .workspace = call->workspace.id,
        .user = call->authority->user,
        .app = call->authority->app,
        .grant = call->authority->grant,
        .tool = inv->tool_name,
        .initiator = inv->caller.initiator,
        .outcome = outcome_of(call),
        .found_nothing = call->found_nothing && !call->refusal,
        .trace = inv->trace,
        .secret_fields = call->tool ? call->tool->secret_fields : STR_NONE,
        .arguments = recorded_arguments(inv),
        .result = result_of(call),
        .written_result = call->written_text,
        .quote = call->json ? (struct ledger_quote){0} : call->quote,
        .receipt = inv->memo.receipt,
        .charge = charge_of(inv),
    };
    return ledger_row_new(inv->arena, &entry);
}

static void remember(struct invocation *inv)
{
    struct ledger_receipt receipt = ledger_row_receipt(inv->row);
    if (receipt.day && receipt.day != inv->memo.receipt.day) {
        inv->memo.receipt = receipt;
        memo_keep(inv->memo_key, &inv->memo);
    }
}

void record_finish(struct invocation *inv)
{
    tally_add(inv->call.tool, inv->is_unavailable ? "unavailable" : outcome_of(&inv->call),
              clock_us(CLOCK_MONOTONIC) - inv->started_monotonic_us);
    inv->done(inv);
}

/* Others spent the balance while the call ran. Its change is rolled back, or its result withheld.
 */
void record_as_unpaid(struct invocation *inv)
{
    inv->row = NULL;
    inv->memo = (struct memo){0};
    meter_refuse_late(inv->meter);
}

static void on_recorded(void *context, enum db_failure failure)
{
    struct invocation *inv = context;
    bool is_committed = !failure;
    if (failure == DB_REJECTED && record_is_paid(inv)) {
        record_as_unpaid(inv);
        return;
    }
    if (is_committed && inv->memo.written_text.ptr) {
        remember(inv);
    }
    inv->is_unavailable |= !is_committed;
    record_finish(inv);
}

void record_doubt(struct invocation *inv)
{
    call_refuse(&inv->call, LEDGER_OUTCOME_UNKNOWN,
                "The call was begun, and may or may not have taken effect. Check before you "
                "repeat it.");
}

/* A 503 would invite the client to repeat what may have been done. */
static void on_completed(void *context, enum db_failure failure)
{
    struct invocation *inv = context;
    if (failure) {
        record_doubt(inv);
    }
    record_finish(inv);
}

void record_call(struct invocation *inv)
{
    inv->row = inv->row ? inv->row : record_row(inv);
    if (inv->has_open_row) {
        ledger_complete(inv->row, on_completed, inv);
    } else {
        ledger_append(inv->row, on_recorded, inv);
    }
}

void record_failure(struct invocation *inv, enum db_failure failure)
{
    inv->is_unavailable = failure == DB_UNAVAILABLE;
    if (inv->is_unavailable) {
        call_refuse(&inv->call, "unavailable", "The database was busy or down.");
    } else {
        call_refuse(&inv->call, "internal_error",
                    "The call failed on the server and changed nothing. Tell the user.");
    }
}
