/* Outside authorization servers on loopback. */
import { randomBytes, randomUUID, sign } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { newKey } from './keys.mjs';
import { startCallback } from './oauth.mjs';

const INTROSPECTOR = { client_id: 'ngx-mcp:1', client_secret: 's3cret+/%&=' };

export const INTROSPECTING = Object.entries(INTROSPECTOR)
    .map((pair) => pair.join(' = '))
    .join('\n');
export const now = () => Math.floor(Date.now() / 1000);

/** Says whatever a test needs. Its URL has a capital and a closing slash, which must survive. */
export class ScriptedIssuer {
    active = new Map();
    introspected = [];
    keyFetches = 0;
    /** While it is set, answers wait for it, and have the status that it gives, if any. */
    trouble;

    constructor(key = newKey('rsa')) {
        this.keys = [key];
    }

    async start() {
        const server = await startCallback(async (request, response) => {
            const body = this.#answer(request, new URLSearchParams(await text(request)));
            response.writeHead((await this.trouble) ?? (body ? 200 : 401));
            response.end(JSON.stringify(body ?? { error: 'invalid_client' }));
        });
        this.url = new URL('/Tenant/', server.url).href;
        this.close = server.close;
        return this;
    }

    #answer({ url, headers }, form) {
        if (url === '/Tenant/keys') {
            this.keyFetches++;
            return { keys: this.keys.map(({ jwk }) => jwk) };
        }
        if (url === '/Tenant/introspect') {
            this.introspected.push(form.get('token'));
            const claims = this.active.get(form.get('token'));
            const basic = btoa(Object.values(INTROSPECTOR).map(encodeURIComponent).join(':'));
            return headers.authorization === `Basic ${basic}`
                ? { active: Boolean(claims), ...claims }
                : undefined;
        }
        return {
            issuer: this.url,
            jwks_uri: `${this.url}keys`,
            introspection_endpoint: `${this.url}introspect`,
            code_challenge_methods_supported: ['S256'],
        };
    }

    #claims(claims) {
        const times = { iat: now(), exp: now() + 3600 };
        const usual = { iss: this.url, client_id: 'agent', scope: 'mcp:read', jti: randomUUID() };
        return { ...usual, ...times, email_verified: true, ...claims };
    }

    jwt(claims, header, key = this.keys[0]) {
        const signed = [
            { alg: 'RS256', typ: 'at+jwt', kid: key.kid, ...header },
            this.#claims(claims),
        ]
            .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
            .join('.');
        const signature = sign('sha256', Buffer.from(signed), key.privateKey);
        return `${signed}.${signature.toString('base64url')}`;
    }

    opaque(claims) {
        const token = randomBytes(32).toString('base64');
        this.active.set(token, this.#claims({ token_type: 'Bearer', ...claims }));
        return token;
    }
}

/** npm's oidc-provider. A login is an email address, and `formats` maps a resource to its tokens'. */
export async function startRealIssuer() {
    const { default: Provider } = await import('oidc-provider');
    const issuer = { formats: new Map() };
    const server = await startCallback((request, response) => issuer.serve(request, response));
    const url = new URL(server.url).origin;
    const lives = 'AccessToken DeviceCode Grant IdToken Interaction RefreshToken Session';
    const device = {
        client_id: 'terminal',
        token_endpoint_auth_method: 'none',
        grant_types: ['urn:ietf:params:oauth:grant-type:device_code'],
    };
    const provider = new Provider(url, {
        clients: [{ ...INTROSPECTOR, grant_types: [] }, device].map((client) => ({
            ...client,
            response_types: [],
        })),
        jwks: { keys: [newKey('rsa').privateKey.export({ format: 'jwk' })] },
        cookies: { keys: [randomUUID()] },
        scopes: ['openid', 'offline_access', 'mcp:read', 'mcp:write'],
        ttl: Object.fromEntries(lives.split(' ').map((name) => [name, 3600])),
        findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub }) }),
        extraTokenClaims: (_, token) => ({ email: token.accountId, email_verified: true }),
        issueRefreshToken: (_, client) => client.grantTypeAllowed('refresh_token'),
        features: {
            registration: { enabled: true },
            deviceFlow: { enabled: true },
            introspection: { enabled: true, allowedPolicy: () => true },
            resourceIndicators: {
                useGrantedResource: () => true,
                getResourceServerInfo: (_, resource) => ({
                    scope: 'mcp:read mcp:write',
                    accessTokenFormat: issuer.formats.get(resource) ?? 'jwt',
                }),
            },
        },
    });
    return Object.assign(issuer, { url, close: server.close, serve: provider.callback() });
}
