// The peer's put_page: the engine's own statements, in one transaction with the ledger row.
import { join } from 'node:path';
import { stemmer } from 'stemmer';

const sqlOf = (name) => Bun.file(join(import.meta.dir, '../../../engine', `${name}.sql`)).text();
const TYPED = {
    'pages/store_lock': 'uuid text[] bool',
    'pages/store_pages':
        'uuid uuid uuid text text[] text[] int8[] int8[] text[] bytea[] bytea[] text[] uuid',
    'search/index_change': 'uuid int8[] int8[] int8[] text[] text[] text[] text[] bytea[]',
};
const statements = {};
for (const [name, types] of Object.entries(TYPED)) {
    const cast = (_, number) => `($${number}::${types.split(' ')[number - 1]})`;
    statements[name] = (await sqlOf(name)).replace(/\$(\d+)/g, cast);
}
const RECORD = `
    INSERT INTO ledger (at, initiator, workspace_id, user_id, app_id, grant_id, duration_us, tool,
                        outcome, arguments, result)
    VALUES (now(), 'agent', $1, $2, $3, $4, $5, 'put_page', 'ok', $6, $7)`;

const BYTEA_TYPE = 17;
const PAIR_TERMS = 4096;
const CHANGES_PER_JOB = 64;
const terms = new Map();

function termOf(word) {
    if (!terms.has(word)) {
        terms.set(word, Bun.hash(stemmer(word)));
    }
    return terms.get(word);
}

/** Each term of the chunk, and of each pair of its words, with its weight. */
function weigh(text) {
    const counts = new Map();
    let last = '';
    for (const word of text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []) {
        for (const term of [termOf(word), BigInt(Bun.hash.crc32(`${last} ${word}`) % PAIR_TERMS)]) {
            counts.set(term, (counts.get(term) ?? 0) + 1);
        }
        last = word;
    }
    const packed = Buffer.allocUnsafe(9 * counts.size);
    let offset = 0;
    for (const [term, count] of counts) {
        offset = packed.writeUInt8(
            1 + (254 * count) / (count + 1.2),
            packed.writeBigUInt64BE(term, offset),
        );
    }
    return packed;
}

function blobArray(blobs) {
    const word = (number) => Buffer.from(Uint32Array.of(number).buffer).swap32();
    const head = [1, 0, BYTEA_TYPE, blobs.length, 1].map(word);
    return Buffer.concat([...head, ...blobs.flatMap((blob) => [word(blob.length), blob])]);
}

async function save(query, { workspace, user, app }, { path, body }) {
    const title = body.match(/^# (.*)/)[1];
    const digest = Buffer.from(Bun.SHA256.hash(body));
    await query('pages/store_lock', [workspace, [path], false]);
    const [{ id, revision }] = await query('pages/store_pages', [
        ...[workspace, user, app, 'put_page', [path], [path.split('/').at(-1)], [0], [0], [title]],
        ...[blobArray([digest]), blobArray([Buffer.from(body)]), [null], null],
    ]);
    const chunks = body.split(/^(?=## )/m).slice(1);
    const each = (make) => chunks.map(make);
    await query('search/index_change', [
        ...[workspace, [], each(() => id), each((text) => Bun.hash(text) >> 1n), each(() => path)],
        ...[each(() => title), each((text) => `${title} > ${text.match(/^## (.*)/)[1]}`), chunks],
        blobArray(each((text) => weigh(`${text} ${title} ${path}`))),
    ]);
    return { revision: Number(revision), chunks: chunks.length };
}

export async function putPage(pool, caller, args, redacted) {
    const started = performance.now();
    const client = await pool.connect();
    const query = async (name, values, text = statements[name]) =>
        (await client.query({ name, text, values })).rows;
    try {
        await client.query('BEGIN');
        const { revision, chunks } = await save(query, caller, args);
        const { workspace, user, app, grant } = caller;
        if (Math.random() * CHANGES_PER_JOB < chunks) {
            await query(
                'job',
                [workspace],
                "INSERT INTO jobs (kind, subject) VALUES ('search', $1)",
            );
        }
        const result = { path: args.path, revision, created: true, changed: true };
        const duration = Math.round((performance.now() - started) * 1000);
        const row = [workspace, user, app, grant, duration, redacted, JSON.stringify(result)];
        await query('record one', row, RECORD);
        await client.query('COMMIT');
        return {
            content: [{ type: 'text', text: JSON.stringify(result) }],
            structuredContent: result,
        };
    } finally {
        client.release();
    }
}
