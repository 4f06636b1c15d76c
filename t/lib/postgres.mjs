import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { BUILD, SERVICE, scratchDir } from './paths.mjs';
import { Daemon, run, service, stdoutOf } from './process.mjs';

const TEMPLATE = join(BUILD, `postgres-${readdirSync('/usr/lib/postgresql').join('-')}`);
const DISPOSABLE = [
    'fsync=off',
    'full_page_writes=off',
    'shared_buffers=32MB',
    'max_connections=150',
];

async function copy(from, to) {
    stdoutOf(await run('cp', ['-rT', from, to]), 'cp');
}

/** Copying a cluster is many times faster than making one. */
async function makeCluster(data, env) {
    await service('own', data);
    if (env) {
        stdoutOf(
            await run(SERVICE, ['initdb', data], { env: { ...process.env, ...env } }),
            'initdb',
        );
        return;
    }
    if (existsSync(TEMPLATE)) {
        await copy(TEMPLATE, data);
        await service('own', data);
        return;
    }
    await service('initdb', data);
    const draft = `${TEMPLATE}.${process.pid}`;
    mkdirSync(BUILD, { recursive: true });
    await copy(data, draft);
    // The move fails if another test file got there first.
    await run('mv', ['-T', draft, TEMPLATE]);
    await run('rm', ['-rf', draft]);
}

export class Postgres extends Daemon {
    #clients = new Set();
    #shared;

    constructor({ durable, bin }) {
        const dir = scratchDir('postgres');
        super('Postgres', join(dir, 'postgres.log'));
        this.env = bin && { POSTGRES_BIN: bin };
        this.data = join(dir, 'data');
        this.settings = durable ? [] : DISPOSABLE;
        this.url = this.urlOf('ngx_mcp');
    }

    urlOf(database, user = 'ngx_mcp') {
        return `postgresql:///${database}?host=${this.data}&user=${user}`;
    }

    async start() {
        if (!existsSync(this.data)) {
            await makeCluster(this.data, this.env);
        }
        const seen = this.log().length;
        await this.launch(
            SERVICE,
            ['postgres', this.data, this.data, ...this.settings.flatMap((item) => ['-c', item])],
            () => this.log().includes('ready to accept connections', seen),
            this.env,
        );
    }

    async stop() {
        await Promise.all([...this.#clients].map((client) => client.end()));
        this.#shared = undefined;
        await this.end('SIGINT');
    }

    async connect() {
        const client = new pg.Client({
            host: this.data,
            port: 5432,
            user: 'postgres',
            database: 'ngx_mcp',
        });
        // A lost connection also fails the next query, which is where a test can see it.
        client.on('error', () => {}).on('end', () => this.#clients.delete(client));
        await client.connect();
        this.#clients.add(client);
        return client;
    }

    async sql(text, params) {
        this.#shared ??= this.connect();
        const result = await (await this.#shared).query(text, params);
        return [result].flat().at(-1).rows;
    }
}
