/* HTTP/1.1 written by hand, for tests that control when each byte is sent. */
import { buffer } from 'node:stream/consumers';
import { rpcRequest } from './mcp.mjs';

/** The { head, body } of an MCP request. A header set to undefined is left out. */
export function rawRpc(token, method, params, options) {
    const request = rpcRequest(token, method, params, options);
    const body = JSON.stringify(request.body);
    const fields = Object.entries({
        host: 'localhost',
        connection: 'close',
        'content-length': Buffer.byteLength(body),
        ...request.headers,
    }).filter(([, value]) => value !== undefined);
    const lines = fields.map(([name, value]) => `${name}: ${value}\r\n`);
    return { head: `POST /mcp HTTP/1.1\r\n${lines.join('')}\r\n`, body };
}

/** Sends a request and returns once nginx has read it, with a function that awaits the answer. */
export async function begin(stack, bytes) {
    const socket = await stack.connect();
    await new Promise((resolve) => socket.write(bytes, resolve));
    // A single worker deals with connections in the order in which they became ready.
    await stack.http('/mcp');
    return { socket, answer: async () => (await buffer(socket)).toString() };
}

/** Sends a whole MCP request in the same way. */
export function beginRpc(stack, ...request) {
    const { head, body } = rawRpc(...request);
    return begin(stack, head + body);
}
