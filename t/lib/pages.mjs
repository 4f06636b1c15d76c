import assert from 'node:assert/strict';

export const BEGIN = '-----BEGIN UNTRUSTED CONTENT-----';
export const END = '-----END UNTRUSTED CONTENT-----';

/** Takes get_page's text apart: the span runs from the first begin to the last end. */
export function unwrap({ text, isError }) {
    assert.ok(!isError, text);
    const begin = text.indexOf(`${BEGIN}\n`);
    const end = text.lastIndexOf(`\n${END}`);
    assert.ok(begin > 0 && end > begin, text.slice(0, 500));
    const outside = text.slice(0, begin) + text.slice(end + END.length + 1);
    return {
        outside,
        body: text.slice(begin + BEGIN.length + 1, end),
        revision: Number(outside.match(/^revision: (\d+)$/m)[1]),
        cursor: outside.match(/^cursor: (.+)$/m)?.[1],
    };
}

/** A new tenant, with calls to the page tools in its workspace. */
export async function addWiki(stack, pages) {
    const tenant = await stack.addTenant({ pages });
    const call = (tool, args) =>
        stack.call(tenant.token, tool, { workspace_id: tenant.workspace.slug, ...args });
    return {
        ...tenant,
        call,
        read: async (path, args) => unwrap(await call('get_page', { path, ...args })),
        put: async (path, body, args) => (await call('put_page', { path, body, ...args })).json,
        list: async (args) => (await call('list_pages', args)).json,
        search: async (query, args) => (await call('search', { query, ...args })).json,
    };
}

export const pathsOf = (entries) => entries.map((entry) => entry.path);
