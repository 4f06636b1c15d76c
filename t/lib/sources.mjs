/* Loopback servers that stand for a web site and for GitHub's REST API. */
import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { onLoopback } from './loopback.mjs';

const GITHUB = 'https://github.example';
export const GITHUB_TOKEN = 'a-token-for-private-repositories';

/** The id that git gives a file. */
const idOf = (text) =>
    createHash('sha1')
        .update(`blob ${Buffer.byteLength(text)}\0`)
        .update(text)
        .digest('hex');

async function serve(handle, host = '127.0.0.1') {
    const requests = [];
    const server = createServer((request, response) => {
        requests.push({ url: request.url, headers: request.headers, at: Date.now() });
        handle(request, response);
    });
    return {
        ...(await onLoopback(server, host)),
        requests,
        /** The paths that were asked for since the last call. */
        take: () => requests.splice(0).map(({ url }) => url),
    };
}

/** `pages` maps a path to HTML, to { status, headers, body }, or to a request handler. */
export async function startWebsite(pages = {}, host = undefined) {
    const site = await serve((request, response) => {
        const page = site.pages[request.url] ?? { status: 404 };
        if (typeof page === 'function') {
            page(request, response);
        } else if (typeof page === 'string') {
            const etag = `"${idOf(page)}"`;
            const isKnown = request.headers['if-none-match'] === etag;
            response.writeHead(isKnown ? 304 : 200, { 'content-type': 'text/html', etag });
            response.end(isKnown ? undefined : page);
        } else {
            response.writeHead(page.status ?? 200, page.headers).end(page.body);
        }
    }, host);
    return Object.assign(site, { pages });
}

export const redirect = (location, status = 302) => ({ status, headers: { location } });
export const typed = (type, body) => ({ headers: { 'content-type': type }, body });

function entriesOf(files, folder, isDeep) {
    const entries = new Map();
    for (const name of Object.keys(files).filter((path) => path.startsWith(folder))) {
        const parts = name.slice(folder.length).split('/');
        for (let depth = 1; depth <= (isDeep ? parts.length : 1); depth++) {
            const path = parts.slice(0, depth).join('/');
            const entry =
                depth < parts.length
                    ? { type: 'tree', mode: '040000', sha: idOf(`${folder}${path}/`) }
                    : { type: 'blob', mode: '100644', sha: idOf(files[name]) };
            entries.set(path, { path, ...entry });
        }
    }
    return [...entries.values()];
}

function treeOf(repo, id, isDeep) {
    const folders = entriesOf(repo.files, '', true).filter(({ sha }) => sha === id);
    const tree = entriesOf(repo.files, folders.length ? `${folders[0].path}/` : '', isDeep);
    const truncated = isDeep && tree.length > repo.maxTree;
    return { sha: id, tree: truncated ? tree.slice(0, repo.maxTree) : tree, truncated };
}

function contentsOf({ files }, path) {
    if (path in files) {
        const bytes = Buffer.from(files[path]);
        const isSmall = bytes.length <= 2 ** 20;
        const content = isSmall ? bytes.toString('base64').replace(/.{1,60}/g, '$&\n') : '';
        return { type: 'file', sha: idOf(bytes), encoding: isSmall ? 'base64' : 'none', content };
    }
    const entries = entriesOf(files, path && `${path}/`)
        .slice(0, 1000)
        .map((entry) => ({ name: entry.path, type: entry.type === 'tree' ? 'dir' : 'file' }));
    return entries.length ? { type: 'dir', sha: idOf(`${path}/`), entries } : undefined;
}

function listIssues({ issues }, url) {
    const size = Math.min(url.searchParams.get('per_page') ?? 30, 100);
    const page = Number(url.searchParams.get('page') ?? 1);
    const link = (number, rel) =>
        `<${url.origin}${url.pathname}?per_page=${size}&page=${number}>; rel="${rel}"`;
    const links = [
        page > 1 && link(page - 1, 'prev'),
        page * size < issues.length && link(page + 1, 'next'),
    ];
    const listed = [...issues].reverse().slice((page - 1) * size, page * size);
    return [200, listed, { link: links.filter(Boolean).join(', ') }];
}

async function answer(repo, name, endpoint, request, url) {
    const [, kind, rest] = endpoint.match(/^(?:\/(?:git\/)?(\w+))?\/?(.*)$/);
    const ref = kind === 'commits' ? rest : (url.searchParams.get('ref') ?? 'HEAD');
    if (!['HEAD', 'main', repo.branch].includes(ref)) {
        return [kind === 'commits' ? 422 : 404, { message: 'No commit found' }];
    }
    if (request.method === 'POST') {
        const { labels = [], ...issue } = JSON.parse(await readText(request));
        const number = repo.issues.length + 1;
        const html_url = `${GITHUB}/${name}/issues/${number}`;
        repo.issues.push({ ...issue, number, html_url, labels: labels.map((l) => ({ name: l })) });
        return [201, repo.issues.at(-1)];
    }
    if (kind === 'issues') {
        return listIssues(repo, url);
    }
    const found = {
        about: () => ({ full_name: name, default_branch: 'main', private: !!repo.isPrivate }),
        commits: () => idOf(JSON.stringify(repo.files)),
        trees: () => treeOf(repo, rest, url.searchParams.has('recursive')),
        blobs: () => Object.values(repo.files).find((body) => idOf(body) === rest),
        contents: () => contentsOf(repo, rest),
    }[kind ?? 'about']();
    return found === undefined ? [404, { message: 'Not Found' }] : [200, found];
}

/** `intercept(request)` may give [status, body, headers] in place of the usual answer. */
export async function startGitHub() {
    const repos = {};
    const route = async (request) => {
        const url = new URL(request.url, github.url);
        const [, name, endpoint] = url.pathname.match(/^\/repos\/([^/]+\/[^/]+)(.*)/);
        const { authorization } = request.headers;
        const repo = repos[name];
        if (authorization && authorization !== `Bearer ${GITHUB_TOKEN}`) {
            return [401, { message: 'Bad credentials' }];
        }
        if (!repo || (repo.isPrivate && !authorization)) {
            return [404, { message: 'Not Found' }];
        }
        if (repo.movedTo) {
            const location = `${repo.movedTo}${endpoint}${url.search}`;
            return [request.method === 'GET' ? 301 : 307, { message: 'Moved' }, { location }];
        }
        const [status, body, headers] = await answer(
            repo,
            name,
            decodeURIComponent(endpoint),
            request,
            url,
        );
        const edition = repo.isEnterprise && { 'x-github-enterprise-version': '3.17.0' };
        return [status, body, { ...headers, ...edition }];
    };
    const github = await serve(async (request, response) => {
        const [status, body, headers] =
            (await github.intercept?.(request)) ?? (await route(request));
        const isRaw = typeof body === 'string' || Buffer.isBuffer(body);
        response.writeHead(status, headers).end(isRaw ? body : JSON.stringify(body));
    });
    return Object.assign(github, {
        add(name, files, options) {
            return (repos[name] = { files, issues: [], url: `${GITHUB}/${name}`, ...options });
        },
    });
}

/** Lines for the engine's file that let it reach these servers. */
export function sourcesIni(github, more = '') {
    const api = github ? `github_url = ${GITHUB}\ngithub_api = ${github.url}` : '';
    return `[outbound]\nallow_pages = 127.0.0.1\n[sources]\ncrawl_rate = 1000\n${api}\n${more}\n`;
}

/** What lies between a result's markers. */
export const contentOf = ({ text }) =>
    text.match(/-----BEGIN UNTRUSTED CONTENT-----\n(.*)\n-----END UNTRUSTED CONTENT-----$/s)?.[1] ??
    text;
export const cursorOf = ({ text }) => text.split('-----BEGIN')[0].match(/^cursor: (.*)/m)?.[1];

/** Servers on which the tools' examples work, for a workspace that addTo() was given. */
export async function startExamples() {
    const github = await startGitHub();
    const site = await startWebsite({ '/': '<h1>Hello</h1>' });
    const handbook = github.add('example/handbook', { 'README.md': '# Handbook\n' });
    const guides = github.add('example/guides', { 'README.md': '# Guides\n' });
    return {
        ini: sourcesIni(github, 'hosts = 127.0.0.1 github.example'),
        arguments: { fetch_url: { url: site.url }, connect_source: { url: guides.url } },
        async addTo(stack, workspace, token) {
            const args = { workspace_id: workspace.slug, url: handbook.url, token: GITHUB_TOKEN };
            await stack.call(token, 'connect_source', args);
        },
        close: () => [github, site].forEach((server) => server.close()),
    };
}
