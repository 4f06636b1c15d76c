import assert from 'node:assert/strict';
import { HttpClient, parseJson } from './http.mjs';

export const MODERN = '2026-07-28';
export const LEGACY = ['2025-11-25', '2025-06-18', '2025-03-26'];

let lastId = 0;

/** The { headers, body } that a correct client of that version sends. */
export function rpcRequest(token, method, params, options = {}) {
    const { version = MODERN, id = method.startsWith('notifications/') ? undefined : ++lastId } =
        options;
    const body = { jsonrpc: '2.0', id, method, params };
    const headers = {
        authorization: token ? `Bearer ${token}` : undefined,
        accept: 'application/json, text/event-stream',
        'content-type': 'application/json',
    };
    const modern = version >= MODERN;
    if (modern || (method !== 'initialize' && version !== '2025-03-26')) {
        headers['mcp-protocol-version'] = version;
    }
    if (modern) {
        headers['mcp-method'] = method;
        headers['mcp-name'] = params?.name ?? params?.uri;
        const _meta = {
            'io.modelcontextprotocol/protocolVersion': version,
            'io.modelcontextprotocol/clientInfo': { name: 'ngx-mcp-tests', version: '1' },
            'io.modelcontextprotocol/clientCapabilities': {},
            ...params?._meta,
        };
        body.params = { ...params, _meta };
    }
    return { headers: { ...headers, ...options.headers }, body };
}

/** The JSON-RPC answer, which in an event stream is the last message. */
function answerOf({ headers, text, json }) {
    if (!headers['content-type']?.startsWith('text/event-stream')) {
        return json;
    }
    return parseJson([...text.matchAll(/^data: ?(.*)$/gm)].at(-1)?.[1]);
}

export class McpClient extends HttpClient {
    async rpc(token, method, params, options = {}) {
        const request = { ...options, ...rpcRequest(token, method, params, options) };
        const response = await this.http(options.path ?? '/mcp', request);
        const answer = answerOf(response);
        return { ...response, result: answer?.result, error: answer?.error };
    }

    async call(token, name, args = {}, options = {}) {
        const response = await this.rpc(token, 'tools/call', { name, arguments: args }, options);
        if (!response.result) {
            throw new Error(`${name} gave no result: ${response.status} ${response.text}`);
        }
        const text = response.result.content.map((part) => part.text ?? '').join('\n');
        return { ...response.result, text, json: parseJson(text) };
    }
}

/** What a tool answered, which must not be an error. */
export function jsonOf(result) {
    assert.ok(!result.isError, result.text);
    return result.json;
}
