import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { certificate } from './certificate.mjs';
import { BUILD, ROOT, SERVICE } from './paths.mjs';
import { Daemon, run, until } from './process.mjs';

const SNIPPET = join(ROOT, 'ngx_mcp_module/dist/mcp.conf');
const ALARM = /\[(alert|crit|emerg)\]|Sanitizer/;

function snippetFor(sharedOrigin) {
    const text = readFileSync(SNIPPET, 'utf8');
    return sharedOrigin ? text.replace(/\bmcp_oauth;/, 'mcp_oauth shared_origin;') : text;
}

function tlsDirectives() {
    const { certFile, keyFile } = certificate();
    return `ssl_certificate ${certFile}; ssl_certificate_key ${keyFile};`;
}

export class Nginx extends Daemon {
    #stack;
    #tolerated = [];

    constructor(stack) {
        const { dir, options } = stack;
        const { connections = 2048 } = options;
        super('nginx', join(dir, 'error.log'));
        this.#stack = stack;
        this.confFile = join(dir, 'nginx.conf');
        this.preamble = `
            load_module "${BUILD}/ngx_http_mcp_module.so";
            ${process.getuid() === 0 ? 'user www-data;' : ''}
            pid ${dir}/nginx.pid;
            error_log stderr ${options.release ? 'notice' : 'info'};
            worker_rlimit_nofile ${connections + 2048};
            events { worker_connections ${connections}; }`;
        this.httpPreamble = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
            .map((kind) => `${kind}_temp_path ${dir}/${kind}_temp;`)
            .concat(`access_log ${options.release ? 'off' : join(dir, 'access.log')};`)
            .join('\n');
    }

    #render(change = {}) {
        if (typeof change !== 'object') {
            return this.#render({ conf: change });
        }
        const stack = this.#stack;
        const options = { ...stack.options, ...change };
        const { tls, http2, workers = 1, snippet = true, publicUrl = stack.url } = options;
        if (options.conf) {
            return stack.expand(options.conf);
        }
        const { rateLimit = '1000000r/s' } = options;
        const server = stack.expand(options.server);
        const { sharedOrigin = /\blocation\b/.test(server) } = options;
        return `${this.preamble}
            worker_processes ${workers};
            ${stack.expand(options.main)}
            http {
                ${this.httpPreamble}
                mcp_engine unix:${stack.engine.socket};
                ${rateLimit ? `mcp_rate_limit ${rateLimit};` : ''}
                ${stack.expand(options.http)}
                server {
                    listen 127.0.0.1:${stack.port} ${tls ? 'ssl' : ''} ${http2 ? 'http2' : ''};
                    ${tls ? tlsDirectives() : ''}
                    mcp_public_url ${publicUrl};
                    ${snippet ? snippetFor(sharedOrigin) : ''}
                    ${server}
                }
            }\n`;
    }

    async start(change) {
        writeFileSync(this.confFile, this.#render(change));
        const seen = this.log().length;
        await this.launch(SERVICE, ['nginx', this.#stack.dir, this.confFile], () =>
            /start worker process \d/.test(this.log().slice(seen)),
        );
    }

    /** A graceful stop, because only that makes nginx report the sockets that a module leaked. */
    stop() {
        return this.end('SIGQUIT');
    }

    async test(change) {
        const file = join(this.#stack.dir, 'trial.conf');
        writeFileSync(file, this.#render(change));
        const { code, stderr } = await run(SERVICE, ['nginx', this.#stack.dir, file, '-t']);
        return { ok: code === 0, output: stderr };
    }

    async reload(change) {
        if (change) {
            const { ok, output } = await this.test(change);
            if (!ok) {
                throw new Error(output);
            }
            writeFileSync(this.confFile, this.#render(change));
        }
        const old = this.workerPids();
        this.signal('SIGHUP');
        await until(() => {
            const log = this.log();
            return old.every((pid) => log.match(`${pid}#\\d+: gracefully shutting down`));
        }, 'the old workers to step down');
    }

    workerPids() {
        const log = this.log();
        const latest = log.slice(log.lastIndexOf('start worker processes'));
        return [...latest.matchAll(/start worker process (\d+)/g)]
            .map(([, pid]) => Number(pid))
            .filter((pid) => !latest.includes(`worker process ${pid} exited`));
    }

    accessLog() {
        return readFileSync(join(this.#stack.dir, 'access.log'), 'utf8');
    }

    tolerate(pattern) {
        this.#tolerated.push(pattern);
    }

    problems() {
        const alarms = this.log()
            .split('\n')
            .filter((line) => ALARM.test(line) && !this.#tolerated.some((ok) => ok.test(line)));
        return [...this.faults, ...alarms.slice(0, 20)];
    }
}
