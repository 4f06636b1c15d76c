import { once } from 'node:events';
import http from 'node:http';
import { rpcRequest } from './mcp.mjs';
import { until } from './process.mjs';

const nameOf = ({ method, params, result }) =>
    result ? 'end' : [method.replace('notifications/', ''), params.uri].filter(Boolean).join(' ');

/**
 * Opens subscriptions/listen on a node without TLS, and waits for the acknowledgement.
 *     honoured, headers, text, messages     what has come so far
 *     await take(count)    the next messages, as 'resources/updated URI', 'end' and the like
 *     await rest()         the same for all that comes until the stream has ended in good order
 */
export async function listen(node, token, notifications, options = {}) {
    const { headers, body } = rpcRequest(token, 'subscriptions/listen', { notifications }, options);
    const request = http.request(node.url + (options.path ?? '/mcp'), {
        method: 'POST',
        agent: false,
        headers: Object.fromEntries(Object.entries(headers).filter(([, value]) => value)),
    });
    const [response] = await once(request.end(JSON.stringify(body)), 'response');
    let taken = 1;
    const stream = {
        headers: response.headers,
        text: '',
        get messages() {
            return [...this.text.matchAll(/^data: (.*)\n\n/gm)].map(([, json]) => JSON.parse(json));
        },
        async take(count = 1) {
            await until(() => this.messages.length >= taken + count, 'a notification');
            return this.messages.slice(taken, (taken += count)).map(nameOf);
        },
        async rest() {
            await until(() => response.complete, 'the end of the stream');
            return this.messages.slice(taken).map(nameOf);
        },
        close: () => request.destroy(),
    };
    response.on('error', () => {}).setEncoding('utf8');
    await new Promise((resolve) => {
        response.on('close', resolve).on('data', (text) => {
            stream.text += text;
            if (stream.text.includes('\n\n')) {
                resolve();
            }
        });
    });
    if (response.statusCode !== 200 || stream.messages.length === 0) {
        throw new Error(`no stream: ${response.statusCode} ${stream.text}`);
    }
    return Object.assign(stream, { honoured: stream.messages[0].params.notifications });
}
