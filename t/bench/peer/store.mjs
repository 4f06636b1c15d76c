// The peer's side of Postgres: tokens, pages and the ledger, all as prepared statements.
import pg from 'pg';

const TOKENS = `
    SELECT encode(t.digest, 'hex') AS digest, g.id AS grant, g.user_id AS user, g.app_id AS app, g.scope,
           json_object_agg(w.slug, w.id) AS workspaces
    FROM access_tokens t
    JOIN grants g ON g.id = t.grant_id
    JOIN grant_workspaces c ON c.grant_id = g.id
    JOIN workspaces w ON w.id = c.workspace_id
    WHERE t.expires_at > now() AND g.ended_at IS NULL
    GROUP BY t.digest, g.id`;
const PAGES = `
    SELECT (SELECT body FROM peer_pages p WHERE (p.workspace_id, p.path) = (k.workspace, k.path))
    FROM unnest($1::uuid[], $2::text[]) k (workspace, path)`;
const RECORD = `
    WITH payloads AS (
        INSERT INTO ledger_payloads
        SELECT workspace, (now() AT TIME ZONE 'UTC')::date, digest, body
        FROM unnest($11::uuid[], $12::bytea[], $13::text[]) p (workspace, digest, body)
        ON CONFLICT DO NOTHING)
    INSERT INTO ledger (at, initiator, workspace_id, user_id, app_id, grant_id, duration_us, tool,
                        outcome, arguments, result, result_digest)
    SELECT now(), 'agent', *
    FROM unnest($1::uuid[], $2::uuid[], $3::uuid[], $4::uuid[], $5::int[], $6::text[], $7::text[],
                $8::text[], $9::text[], $10::bytea[])`;

const TEXT_TYPE = 25;

/** An array of texts or nulls in Postgres's binary form, which neither side has to escape. */
function textArray(texts) {
    const size = texts.reduce((sum, text) => sum + 4 + Buffer.byteLength(text ?? ''), 20);
    const bytes = Buffer.allocUnsafe(size);
    [1, 1, TEXT_TYPE, texts.length, 1].forEach((word, at) => bytes.writeInt32BE(word, at * 4));
    let offset = 20;
    for (const text of texts) {
        const length = text === null ? -1 : bytes.write(text, offset + 4);
        offset = bytes.writeInt32BE(length, offset) + Math.max(length, 0);
    }
    return bytes;
}

/** Calls that arrive in one turn, or while a batch is under way, go together in the next batch. */
function batched(runBatch) {
    let waiting = [];
    let busy = false;
    async function drain() {
        while (waiting.length > 0) {
            const batch = waiting;
            waiting = [];
            try {
                const results = await runBatch(batch.map(({ item }) => item));
                batch.forEach(({ resolve }, index) => resolve(results?.[index]));
            } catch (error) {
                batch.forEach(({ reject }) => reject(error));
            }
        }
        busy = false;
    }
    return (item) =>
        new Promise((resolve, reject) => {
            waiting.push({ item, resolve, reject });
            if (!busy) {
                busy = true;
                setImmediate(drain);
            }
        });
}

export function openStore(url, tuned) {
    const pool = new pg.Pool({
        connectionString: url,
        idleTimeoutMillis: 0,
        options: '-c plan_cache_mode=force_generic_plan',
    });
    const query = async (name, text, values) => (await pool.query({ name, text, values })).rows;
    const stored = new Set();

    function readMany(keys) {
        return query('pages', PAGES, [keys.map(([id]) => id), keys.map(([, path]) => path)]);
    }

    async function recordMany(calls) {
        const digests = calls.map(({ result }) => (tuned ? Bun.SHA256.hash(result, 'hex') : null));
        const fresh = calls
            .map((call, index) => ({ ...call, digest: digests[index] }))
            .filter(({ workspace, digest }) => digest && !stored.has(workspace + digest));
        const column = (rows, name) => rows.map((row) => row[name]);
        const bytea = (digest) => digest && `\\x${digest}`;
        await query('record', RECORD, [
            ...['workspace', 'user', 'app', 'grant', 'duration', 'tool', 'outcome'].map((name) =>
                column(calls, name),
            ),
            textArray(column(calls, 'args')),
            textArray(calls.map(({ result }) => (tuned ? null : result))),
            digests.map(bytea),
            column(fresh, 'workspace'),
            column(fresh, 'digest').map(bytea),
            textArray(column(fresh, 'result')),
        ]);
        fresh.forEach(({ workspace, digest }) => stored.add(workspace + digest));
    }

    const tokens = new Map();
    const loadTokens = batched(async () => {
        (await query('tokens', TOKENS, [])).forEach((row) => tokens.set(row.digest, row));
    });

    /** One miss loads every token, so that no process is still cold when a run begins. */
    async function findToken(token) {
        const digest = Bun.SHA256.hash(token, 'hex');
        if (!tokens.has(digest)) {
            await loadTokens();
        }
        return tokens.get(digest);
    }

    return {
        pool,
        findToken,
        readPage: batched(readMany),
        record: batched(recordMany),
    };
}
