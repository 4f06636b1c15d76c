import { constants, randomUUID, sign } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { certificate } from './certificate.mjs';
import { onLoopback } from './loopback.mjs';
import { CALLBACK } from './oauth.mjs';

/** Lines for the engine's file that let it fetch from a publisher on 127.0.0.1. */
export function outbound(changes) {
    const keys = {
        ca_bundle: certificate().certFile,
        allow_client_documents: '127.0.0.1',
        allow_client_keys: '127.0.0.1',
        ...changes,
    };
    const lines = Object.entries(keys).filter(([, value]) => value !== undefined);
    return ['[outbound]', ...lines.map((pair) => pair.join(' = '))].join('\n');
}

/** A loopback HTTPS server that stands for the site on which an app publishes. */
export async function startPublisher(host = '127.0.0.1') {
    const files = new Map();
    const { ca, keyFile } = certificate();
    const server = createServer({ cert: ca, key: readFileSync(keyFile) }, (request, response) => {
        const file = files.get(request.url);
        file.hits++;
        if (file.respond) {
            file.respond(response, request);
        } else {
            response.writeHead(file.status ?? 200, file.headers);
            response.end(file.text ?? JSON.stringify(file.json));
        }
    });
    const { port, close } = await onLoopback(server, host);
    const publisher = {
        port,
        close,
        connections: 0,

        /** Serves { json or text, status, headers } or { respond }, which a test may change. */
        publish(file, as = host) {
            const path = `/oauth/${randomUUID()}/client.json`;
            files.set(path, Object.assign(file, { hits: 0 }));
            file.url = `https://${as}:${publisher.port}${path}`;
            return file;
        },

        /** A client ID metadata document. Its `json` serves as an app for startFlow(). */
        document(members, file, as = host) {
            const published = publisher.publish({ ...file }, as);
            published.json = {
                client_id: published.url,
                client_name: 'Published app',
                redirect_uris: [CALLBACK],
                token_endpoint_auth_method: 'none',
                ...members,
            };
            return published;
        },
    };
    server.on('connection', () => publisher.connections++);
    return publisher;
}

/** Makes this much time pass for the engine's copies of documents and keys. */
export function ageCopies(stack, interval) {
    return stack.sql(
        `UPDATE app_copies SET fresh_until = fresh_until - $1::interval,
            usable_until = usable_until - $1::interval, retry_at = retry_at - $1::interval`,
        [interval],
    );
}

const SIGNING = {
    PS256: { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: 32 },
    ES256: { dsaEncoding: 'ieee-p1363' },
};

/** The form fields with which a client proves that it holds the key. */
export function assertion(stack, { client_id }, key, claims, header) {
    const exp = Math.floor(Date.now() / 1000) + 300;
    const parts = [
        { alg: key.alg, kid: key.jwk.kid, ...header },
        { iss: client_id, sub: client_id, aud: stack.url, jti: randomUUID(), exp, ...claims },
    ];
    const text = parts
        .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
        .join('.');
    const options = { key: key.privateKey, ...SIGNING[parts[0].alg] };
    return {
        client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
        client_assertion: `${text}.${sign('sha256', Buffer.from(text), options).toString('base64url')}`,
    };
}
