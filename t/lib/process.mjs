import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, closeSync, openSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { SERVICE } from './paths.mjs';

export { sleep };

/** Polls until check() gives something truthy, and returns that. */
export async function until(check, what = String(check), timeoutMs = 30_000) {
    const deadline = Date.now() + timeoutMs;
    for (;;) {
        const value = await check();
        if (value) {
            return value;
        }
        if (Date.now() > deadline) {
            throw new Error(`timed out waiting for ${what}`);
        }
        await sleep(15);
    }
}

/** A loopback port from below the range that the kernel gives to outgoing connections. */
export function freePort() {
    return until(async () => {
        const port = randomInt(10_000, 32_000);
        const server = createServer().listen(port, '127.0.0.1');
        try {
            await once(server, 'listening');
        } catch {
            return undefined;
        }
        await once(server.close(), 'close');
        return port;
    }, 'a free port');
}

/** Runs a program to its end, and gives { code, stdout, stderr }. */
export async function run(program, args, { input = '', env, cwd } = {}) {
    const child = spawn('setpriv', ['--pdeathsig', 'KILL', program, ...args], {
        cwd,
        env: { ...process.env, ...env },
    });
    const output = { stdout: '', stderr: '' };
    for (const name of Object.keys(output)) {
        child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    }
    // A program may exit without reading its input.
    child.stdin.on('error', () => {}).end(input);
    const [code, signal] = await once(child, 'close');
    return { code: code ?? signal, ...output };
}

export function stdoutOf({ code, stdout, stderr }, what) {
    if (code !== 0) {
        throw new Error(`${what} ended with ${code}:\n${stderr}`);
    }
    return stdout;
}

export async function service(...args) {
    return stdoutOf(await run(SERVICE, args), args.join(' '));
}

/** A server that can be started again and again, with one log file. */
export class Daemon {
    /** What went wrong, for teardown to report. */
    faults = [];
    #child;
    #exit;
    #expected;

    constructor(name, logFile) {
        this.name = name;
        this.logFile = logFile;
        appendFileSync(logFile, '');
    }

    get pid() {
        return this.#child?.pid;
    }

    log() {
        return readFileSync(this.logFile, 'utf8');
    }

    logTail() {
        return this.log().slice(-6000);
    }

    async launch(program, args, isUp, env) {
        if (this.#child) {
            throw new Error(`${this.name} is already running`);
        }
        const log = openSync(this.logFile, 'a');
        this.#expected = undefined;
        this.#child = spawn(program, args, {
            stdio: ['ignore', log, log],
            env: { ...process.env, ...env },
        });
        closeSync(log);
        this.#exit = once(this.#child, 'exit').then(([code, signal]) => {
            this.#child = undefined;
            if ((code ?? signal) !== this.#expected) {
                this.faults.push(`${this.name} ended with ${code ?? signal}:\n${this.logTail()}`);
            }
        });
        await until(() => {
            if (!this.#child) {
                throw new Error(this.faults.pop());
            }
            return isUp();
        }, `${this.name} to start`);
    }

    signal(name) {
        this.#child.kill(name);
    }

    async end(signal, expected = 0) {
        const child = this.#child;
        if (!child) {
            return;
        }
        this.#expected = expected;
        // In this order: a late SIGCONT can cancel the stop that LeakSanitizer waits for at exit.
        if (signal !== 'SIGKILL') {
            child.kill('SIGCONT');
        }
        child.kill(signal);
        const overdue = setTimeout(() => child.kill('SIGKILL'), 30_000);
        await this.#exit;
        clearTimeout(overdue);
    }
}
