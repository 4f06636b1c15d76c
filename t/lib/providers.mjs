/* Identity providers on loopback, and a scripted browser's way through them. */
import assert from 'node:assert/strict';
import { generateKeyPairSync, randomBytes, sign } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { newKey } from './keys.mjs';
import { onLoopback } from './loopback.mjs';
import { challengeOf } from './oauth.mjs';

export const CLIENT = { id: 'ngx mcp:client', secret: 's3cret+/%&=~ and more' };

const secret = () => randomBytes(16).toString('hex');

export function section(name, issuer, lines = '') {
    const client = `client_id = ${CLIENT.id}\nclient_secret = ${CLIENT.secret}`;
    return `[provider ${name}]\nissuer = ${issuer}\n${client}\n${lines}\n`;
}

class Loopback {
    requests = [];
    /** While it is set, every answer has this status. */
    outage;

    async start() {
        this.server = createServer((request, response) => {
            const url = new URL(request.url, this.url);
            this.requests.push(url.pathname);
            if (this.outage) {
                response.writeHead(this.outage).end('<h1>Down</h1>');
            } else {
                this.serve(request, response, url);
            }
        });
        return Object.assign(this, await onLoopback(this.server));
    }

    async serve(request, response, url) {
        const form = Object.fromEntries(new URLSearchParams(await text(request)));
        const [status, body, headers] = await this.answer(url, request.headers, form);
        response.writeHead(status, { 'content-type': 'application/json', ...headers });
        response.end(JSON.stringify(body));
    }

    count(path) {
        return this.requests.filter((seen) => seen === path).length;
    }
}

/** npm's oidc-provider, with rotating refresh tokens. `people` maps a login to its claims. */
export class RealProvider extends Loopback {
    people = new Map();
    issued = [];

    async register(redirectUri) {
        const { default: Provider } = await import('oidc-provider');
        const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
        const client = {
            client_id: CLIENT.id,
            client_secret: CLIENT.secret,
            redirect_uris: [redirectUri],
            grant_types: ['authorization_code', 'refresh_token'],
        };
        const lives = ['AccessToken', 'Grant', 'IdToken', 'Interaction', 'RefreshToken', 'Session'];
        const provider = new Provider(this.url, {
            clients: [client],
            jwks: { keys: [privateKey.export({ format: 'jwk' })] },
            cookies: { keys: [secret()] },
            claims: { email: ['email', 'email_verified'], profile: ['name'], groups: ['groups'] },
            rotateRefreshToken: true,
            ttl: Object.fromEntries(lives.map((name) => [name, 3600])),
            findAccount: (_, sub) =>
                this.people.has(sub)
                    ? { accountId: sub, claims: () => ({ sub, ...this.people.get(sub) }) }
                    : undefined,
        });
        provider.on('grant.success', ({ body }) => {
            this.issued.push(body.access_token, body.refresh_token, body.id_token);
        });
        const callback = provider.callback();
        this.serve = (request, response) => {
            // Its pages name a web font.
            response.setHeader('content-security-policy', "default-src 'self' 'unsafe-inline'");
            callback(request, response);
        };
    }
}

/** What the two mocks share: whoever is `person` is signed in, and agrees at once. */
class Mock extends Loopback {
    person;
    grants = new Map();

    grant(details) {
        const token = secret();
        this.grants.set(token, details);
        return token;
    }

    authorize(url, more) {
        this.asked = Object.fromEntries(url.searchParams);
        const code = this.grant({ ...this.asked, person: this.person });
        const query = new URLSearchParams({ code, state: this.asked.state, ...more });
        return [302, {}, { location: `${this.asked.redirect_uri}?${query}` }];
    }

    /** The grant behind a code or a refresh token, either of which works once. */
    redeem(form) {
        const key = form.code ?? form.refresh_token;
        const grant = this.grants.get(key);
        this.grants.delete(key);
        const isBound =
            !form.code ||
            (grant?.redirect_uri === form.redirect_uri &&
                grant?.code_challenge === challengeOf(form.code_verifier));
        return isBound && !grant?.person.isGone ? grant : undefined;
    }

    knows = (form) => form.client_id === CLIENT.id && form.client_secret === CLIENT.secret;
}

/** An OpenID provider that says whatever a test needs. Each first path segment is an issuer. */
export class ScriptedProvider extends Mock {
    keys = [newKey()];
    /** Laid over the next answers: { claims, header, key, tokens, callback, userinfo, error } */
    twist = {};

    idToken(iss, { person, nonce }) {
        const key = this.twist.key ?? this.keys.at(-1);
        const iat = Math.floor(Date.now() / 1000);
        const parts = [
            { alg: 'ES256', kid: key.kid, ...this.twist.header },
            { iss, aud: CLIENT.id, iat, exp: iat + 300, nonce, ...person, ...this.twist.claims },
        ];
        const signed = parts.map((p) => Buffer.from(JSON.stringify(p)).toString('base64url'));
        const signer = { key: key.privateKey, dsaEncoding: 'ieee-p1363' };
        const signature = sign('sha256', Buffer.from(signed.join('.')), signer);
        return [...signed, signature.toString('base64url')].join('.');
    }

    token(issuer, form) {
        if (this.twist.error || !this.knows(form)) {
            return [401, { error: this.twist.error ?? 'invalid_client' }];
        }
        const grant = this.redeem(form);
        if (!grant) {
            return [400, { error: 'invalid_grant' }];
        }
        const access_token = this.grant(grant);
        const refresh_token = this.grant({ person: grant.person });
        const id_token = this.idToken(issuer, grant);
        return [200, { access_token, refresh_token, id_token, ...this.twist.tokens }];
    }

    answer(url, headers, form) {
        const [, tenant, path] = url.pathname.match(/^\/([^/]*)\/?(.*)/);
        const issuer = `${this.url}/${tenant}`;
        const bearer = this.grants.get(headers.authorization?.slice('Bearer '.length));
        const metadata = {
            issuer,
            authorization_endpoint: `${issuer}/authorize`,
            token_endpoint: `${issuer}/token`,
            userinfo_endpoint: `${issuer}/userinfo`,
            jwks_uri: `${issuer}/keys`,
            token_endpoint_auth_methods_supported: ['client_secret_post'],
            authorization_response_iss_parameter_supported: true,
        };
        const routes = {
            '.well-known/openid-configuration': () => [200, metadata],
            keys: () => [200, { keys: this.keys.map(({ jwk }) => jwk) }],
            authorize: () => this.authorize(url, { iss: issuer, ...this.twist.callback }),
            token: () => this.token(issuer, form),
            userinfo: () => [200, { ...bearer.person, ...this.twist.userinfo }],
        };
        return routes[path]?.() ?? [404, {}];
    }
}

/**
 * GitHub Enterprise Server as docs.github.com describes the web flow and the REST API.
 * A person is { id, login, emails, orgs, teams }, with teams as ORG/SLUG.
 */
export class GitHub extends Mock {
    /** As a GitHub App whose tokens expire, rather than an OAuth app. */
    expires = false;
    isRateLimited = false;

    token(form) {
        if (!this.knows(form)) {
            return { error: 'incorrect_client_credentials' };
        }
        const grant = this.redeem(form);
        if (!grant) {
            return { error: form.code ? 'bad_verification_code' : 'bad_refresh_token' };
        }
        const lasting = this.expires && { refresh_token: this.grant(grant), expires_in: 28800 };
        return { access_token: this.grant(grant), token_type: 'bearer', ...lasting };
    }

    page(url, items) {
        const size = Math.min(url.searchParams.get('per_page') ?? 30, 100);
        const number = Number(url.searchParams.get('page') ?? 1);
        const next = `<${this.url}${url.pathname}?per_page=${size}&page=${number + 1}>; rel="next"`;
        const headers = items.length > number * size ? { link: next } : {};
        return [200, items.slice((number - 1) * size, number * size), headers];
    }

    api(url, headers) {
        const { person, scope } = this.grants.get(headers.authorization?.slice(7)) ?? {};
        if (!person || person.isGone) {
            return [401, { message: 'Bad credentials' }];
        }
        if (this.isRateLimited || !headers['user-agent']) {
            return [403, { message: 'API rate limit exceeded' }, { 'x-ratelimit-remaining': '0' }];
        }
        const { id, login, email = null, emails, orgs = [], teams = [] } = person;
        const asTeam = ([owner, slug]) => ({ slug, name: slug, organization: { login: owner } });
        const [needed, items] =
            {
                '/api/v3/user/emails': ['user:email', emails],
                '/api/v3/user/orgs': ['read:org', orgs.map((name) => ({ login: name }))],
                '/api/v3/user/teams': ['read:org', teams.map((team) => asTeam(team.split('/')))],
            }[url.pathname] ?? [];
        if (url.pathname === '/api/v3/user') {
            return [200, { id, login, email, name: null }];
        }
        return scope.split(' ').includes(needed) ? this.page(url, items) : [404, {}];
    }

    answer(url, headers, form) {
        if (url.pathname === '/login/oauth/authorize') {
            return this.authorize(url);
        }
        if (url.pathname === '/login/oauth/access_token') {
            assert.equal(headers.accept, 'application/json');
            return [200, this.token(form)];
        }
        return this.api(url, headers);
    }
}

/** Presses a provider's button on the page at `path`. Gives the path of the mock's callback. */
export async function leaveFor(visitor, mock, provider, person, path = '/console/') {
    mock.person = person;
    const left = await visitor.submit(await visitor.get(path), 'sign-in/provider', { provider });
    assert.equal(left.status, 303, left.text);
    const back = await fetch(left.headers.location, { redirect: 'manual' });
    await back.arrayBuffer();
    const { pathname, search } = new URL(back.headers.get('location'));
    return pathname + search;
}

/** The whole journey. Gives the callback's response. */
export async function signInThrough(visitor, ...way) {
    return visitor.get(await leaveFor(visitor, ...way));
}

/** A person's memberships, as { slug: role }. */
export async function rolesOf(stack, email) {
    const rows = await stack.sql(
        `SELECT slug, role FROM members JOIN users u ON u.id = user_id
         JOIN workspaces w ON w.id = workspace_id WHERE email = $1`,
        [email],
    );
    return Object.fromEntries(rows.map(({ slug, role }) => [slug, role]));
}
