export const bearer = (token) => ({ authorization: token ? `Bearer ${token}` : undefined });

/** Calls a tool at an mcp_api location. */
export function rest(stack, token, tool, args = {}, prefix = '/api') {
    return stack.http(`${prefix}/tools/${tool}`, { body: args, headers: bearer(token) });
}

/** The parameters of a response's Bearer challenge. */
export function challengeIn({ headers }) {
    const pairs = headers['www-authenticate'].matchAll(/(\w+)="([^"]*)"/g);
    return Object.fromEntries([...pairs].map(([, name, value]) => [name, value]));
}

/** The protected resource metadata that a challenge leads to. */
export async function metadataOf(stack, response) {
    return (await stack.http(new URL(challengeIn(response).resource_metadata).pathname)).json;
}
