#include "oauth/reconsent.h"

#include "oauth/consent.h"
#include "web/reply.h"

static bool find(struct web_call *call, struct uuid grant, struct consent_question *question)
{
    struct db_rows row = db_query(
        call->db,
        "SELECT a.name, resource FROM grants g JOIN apps a ON a.id = app_id WHERE g.id = $1 "
        "AND user_id = $2 AND ended_at IS NULL AND expires_at > now() FOR NO KEY UPDATE OF g",
        db_uuid(grant), db_uuid(call->session.user));
    *question = (struct consent_question){
        .action = RECONSENT_PATH,
        .request = grant,
        .app_name = db_get_text(row, 0, 0),
        .resource = db_get_text(row, 0, 1),
    };
    return row.count || reply_refuse(call, 404, NULL, "You have no such connection.");
}

void reconsent_ask(struct web_call *call)
{
    struct uuid grant = UUID_NIL;
    struct consent_question question;
    uuid_from_text(form_get(&call->form, "connection"), &grant);
    if (find(call, grant, &question)) {
        consent_ask(call, &question);
    }
}

static void change(struct db *db, struct uuid grant, const struct grant_terms *terms)
{
    db_query(db, "UPDATE grants SET scope = $2 WHERE id = $1", db_uuid(grant),
             db_text(scopes_text(db->arena, terms->scopes)));
    db_query(db, "DELETE FROM grant_workspaces WHERE grant_id = $1", db_uuid(grant));
    for (size_t i = 0; i < terms->workspace_count; i++) {
        db_query(db,
                 "INSERT INTO grant_workspaces SELECT $1, workspace_id, user_id FROM members "
                 "WHERE user_id = $2 AND workspace_id = $3 FOR KEY SHARE ON CONFLICT DO NOTHING",
                 db_uuid(grant), db_uuid(terms->user), db_uuid(terms->workspaces[i]));
    }
}

void reconsent_submit(struct web_call *call)
{
    struct consent_answer answer;
    struct consent_question question;
    if (!consent_read(call, &answer)) {
        return;
    }
    db_begin(call->db);
    bool found = find(call, answer.request, &question);
    if (found && answer.allowed) {
        change(call->db, answer.request, &answer.terms);
    }
    if (db_commit(call->db) && found && revocation_await(call->db)) {
        reply_redirect(call, call->request->endpoint->settings.url);
    }
}
