import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import net from 'node:net';
import { buffer } from 'node:stream/consumers';
import tls from 'node:tls';
import { certificate } from './certificate.mjs';

const HOST = '127.0.0.1';

export function parseJson(text) {
    try {
        return JSON.parse(text);
    } catch {
        return undefined;
    }
}

async function readResponse(status, headers, stream) {
    const body = await buffer(stream);
    const text = body.toString();
    return { status, headers, body, text, json: parseJson(text) };
}

/** Talks to one server, over whichever of TLS and HTTP/2 it listens with. */
export class HttpClient {
    #open = new Set();
    /** Set it to an http.Agent to keep HTTP/1.1 connections open between requests. */
    agent;

    constructor(port, options) {
        this.port = port;
        this.options = options;
        this.url = `${options.tls ? 'https' : 'http'}://${HOST}:${port}`;
    }

    get #target() {
        return {
            host: HOST,
            port: this.port,
            servername: 'localhost',
            ca: this.options.tls && certificate().ca,
        };
    }

    #track(connection) {
        this.#open.add(connection);
        return connection.on('close', () => this.#open.delete(connection));
    }

    /** Drops what a test left open, which would hold up nginx's graceful stop. */
    disconnect() {
        this.#open.forEach((connection) => connection.destroy());
    }

    async connect() {
        const socket = this.#track((this.options.tls ? tls : net).connect(this.#target));
        await once(socket, this.options.tls ? 'secureConnect' : 'connect');
        return socket;
    }

    connectHttp2() {
        return this.#track(http2.connect(this.url, this.#target));
    }

    async raw(bytes) {
        const socket = await this.connect();
        socket.write(bytes);
        return (await buffer(socket)).toString();
    }

    /** One request on a connection of its own. A body that is an object is sent as JSON. */
    http(path, { body, method, headers, chunked, signal, ...rest } = {}) {
        const isJson = typeof body === 'object' && !(body instanceof Uint8Array);
        const payload = isJson ? JSON.stringify(body) : body;
        const sized = payload !== undefined && !chunked;
        const fields = Object.entries({
            'content-type': isJson ? 'application/json' : undefined,
            'content-length': sized ? Buffer.byteLength(payload) : undefined,
        }).concat(Object.entries(headers ?? {}).map(([key, value]) => [key.toLowerCase(), value]));
        const request = {
            path,
            signal,
            method: method ?? (payload === undefined ? 'GET' : 'POST'),
            // The last mention of a name wins, and undefined takes the header away.
            headers: Object.fromEntries(
                [...new Map(fields)].filter(([, value]) => value !== undefined),
            ),
        };
        return (rest.http2 ?? this.options.http2)
            ? this.#sendHttp2(request, payload)
            : this.#sendHttp1(request, payload);
    }

    async #sendHttp1(request, payload) {
        const outgoing = (this.options.tls ? https : http).request({
            ...this.#target,
            ...request,
            agent: this.agent ?? false,
        });
        // A refusal may close the connection while the body is still being written.
        this.#track(outgoing).on('error', () => {});
        if (payload !== undefined) {
            outgoing.write(payload);
        }
        const [incoming] = await once(outgoing.end(), 'response');
        try {
            return await readResponse(incoming.statusCode, incoming.headers, incoming);
        } finally {
            if (!this.agent) {
                outgoing.destroy();
            }
        }
    }

    async #sendHttp2({ path, method, headers, signal }, payload) {
        // The session's errors reach its stream too.
        const session = this.connectHttp2().on('error', () => {});
        try {
            const stream = session.request(
                { ':path': path, ':method': method, ...headers },
                { signal, endStream: payload === undefined },
            );
            if (payload !== undefined) {
                stream.end(payload);
            }
            const [fields] = await once(stream, 'response');
            return await readResponse(fields[':status'], fields, stream);
        } finally {
            session.destroy();
        }
    }
}
