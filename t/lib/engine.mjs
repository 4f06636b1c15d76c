import { once } from 'node:events';
import {
    chmodSync,
    chownSync,
    copyFileSync,
    existsSync,
    readdirSync,
    readFileSync,
    rmSync,
    statSync,
    writeFileSync,
} from 'node:fs';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { BUILD, ROOT, SERVICE } from './paths.mjs';
import { Daemon, run, service, until } from './process.mjs';

const SANITIZER_REPORT = /(Address|Leak|UndefinedBehavior)Sanitizer|: runtime error: /;
const SANITIZER_ENV = { UBSAN_OPTIONS: 'print_stacktrace=1' };

export async function accepts(address) {
    const socket = connect(address);
    try {
        await once(socket, 'connect');
        return true;
    } catch {
        return false;
    } finally {
        socket.destroy();
    }
}

export class Engine extends Daemon {
    constructor(dir, { release, keyFile }) {
        super('the engine', join(dir, 'engine.log'));
        this.built = join(BUILD, release ? 'ngx-mcp' : 'sanitized/ngx-mcp');
        this.binary = join(dir, 'ngx-mcp');
        this.config = join(dir, 'ngx-mcp.ini');
        this.socket = join(dir, 'engine/socket');
        this.keyFile = keyFile ?? join(dir, 'engine/key');
    }

    async install(databaseUrl, ini = '') {
        // The engine's user may have no way into the checkout.
        copyFileSync(this.built, this.binary);
        chmodSync(this.binary, 0o755);
        await service('own', dirname(this.socket));
        chmodSync(dirname(this.socket), 0o750);
        this.databaseUrl = databaseUrl;
        this.configure(ini);
        await service('engine', this.binary, 'init', '--config', this.config);
    }

    configure(ini) {
        const lines = ['[database]', `url = ${this.databaseUrl}`, '[engine]'];
        lines.push(`socket = ${this.socket}`, `key_file = ${this.keyFile}`, ini, '');
        writeFileSync(this.config, lines.join('\n'));
        chmodSync(this.config, 0o644);
    }

    /** Rewrites the file and sends SIGHUP. Gives whether the engine took it. */
    async reload(ini) {
        const seen = this.log().length;
        this.configure(ini);
        this.signal('SIGHUP');
        await until(() => this.log().includes('reloaded', seen), 'the reload');
        return !this.log().includes('not reloaded', seen);
    }

    async command(args, { config = this.config, env, ...options }) {
        const result = await run(this.binary, args, {
            ...options,
            env: { ...SANITIZER_ENV, NGX_MCP_CONFIG: config, ...env },
        });
        if (SANITIZER_REPORT.test(result.stderr)) {
            this.faults.push(`ngx-mcp ${args.join(' ')}:\n${result.stderr}`);
        }
        return result;
    }

    #serveArgs(config = this.config) {
        return ['engine', this.binary, 'serve', '--config', config];
    }

    /** For a start that is to fail. Gives { code, stdout, stderr }. */
    tryStart(config) {
        return run(SERVICE, this.#serveArgs(config));
    }

    start() {
        return this.launch(SERVICE, this.#serveArgs(), () => accepts(this.socket), SANITIZER_ENV);
    }

    /** As under systemd, on a socket that outlives the engine. It starts once nginx connects. */
    async startActivated() {
        const serve = [SERVICE, ...this.#serveArgs()];
        const activate = ['systemd-socket-activate', '--listen', this.socket];
        const respawn = [join(ROOT, 't/lib/respawn.sh'), ...serve];
        rmSync(this.socket, { force: true });
        await this.launch('setpriv', ['--pdeathsig', 'KILL', ...activate, ...respawn], () =>
            existsSync(this.socket),
        );
        const { uid, gid } = statSync(dirname(this.socket));
        chownSync(this.socket, uid, gid);
        chmodSync(this.socket, 0o660);
    }

    /** After startActivated(). It returns once the next engine listens. */
    async restart() {
        const seen = this.log().length;
        this.signal('SIGHUP');
        await until(() => this.log().includes('listening on', seen), 'the next engine');
    }

    stop() {
        return this.end('SIGTERM');
    }

    kill() {
        return this.end('SIGKILL', 'SIGKILL');
    }

    /** A thread runs on until it is next scheduled, so this waits for them all. */
    freeze() {
        this.signal('SIGSTOP');
        const tasks = `/proc/${this.pid}/task`;
        const runs = (task) => !/\) [TZ] /.test(readFileSync(join(tasks, task, 'stat'), 'utf8'));
        while (readdirSync(tasks).some(runs)) {
            Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
        }
    }

    thaw() {
        this.signal('SIGCONT');
    }

    problems() {
        const log = this.log();
        const report = log.search(SANITIZER_REPORT);
        return report < 0 ? this.faults : [...this.faults, log.slice(report, report + 6000)];
    }
}
