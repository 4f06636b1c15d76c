import { randomBytes } from 'node:crypto';

/** Connections of one person to a new public app, made in bulk: [{ id, token }], with .clientId. */
export async function addConnections(stack, user, count, options = {}) {
    const { scope = 'mcp:read mcp:write', clientId = randomBytes(8).toString('hex') } = options;
    const tokens = Array.from({ length: count }, () => randomBytes(48).toString('hex'));
    await stack.sql(
        `INSERT INTO apps (client_id, name, redirect_uris)
         VALUES ($1, 'Bulk app', '{http://127.0.0.1/callback}') ON CONFLICT DO NOTHING`,
        [clientId],
    );
    const connections = await stack.sql(
        `WITH made AS (
             SELECT gen_random_uuid() AS id, token, u.id AS user_id, a.id AS app_id
             FROM unnest($1::text[]) token, users u, apps a WHERE email = $2 AND client_id = $3
         ), granted AS (
             INSERT INTO grants (id, user_id, app_id, scope, resource)
             SELECT id, user_id, app_id, $4, $5 FROM made
         ), consented AS (
             INSERT INTO grant_workspaces SELECT id, workspace_id, user_id
             FROM made JOIN members USING (user_id)
         ), issued AS (
             INSERT INTO access_tokens (digest, grant_id, expires_at)
             SELECT sha256(token::bytea), id, now() + '1 hour' FROM made
         )
         SELECT id, token FROM made`,
        [tokens, user.email, clientId, scope, stack.resource],
    );
    return Object.assign(connections, { clientId });
}
