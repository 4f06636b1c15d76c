import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { McpClient } from './mcp.mjs';
import { scratchDir } from './paths.mjs';
import { stdoutOf } from './process.mjs';

let serial = 0;

const emailOf = (user) => user.email ?? user;
const slugOf = (workspace) => workspace.slug ?? workspace;

function splitOptions(args) {
    return typeof args.at(-1) === 'object' ? [args.slice(0, -1), args.at(-1)] : [args, {}];
}

/** The command line, and the people, workspaces and tokens that tests make with it. */
export class Fixtures extends McpClient {
    tryCli(...args) {
        return this.engine.command(...splitOptions(args));
    }

    async cli(...args) {
        return stdoutOf(await this.tryCli(...args), `ngx-mcp ${splitOptions(args)[0].join(' ')}`);
    }

    async cliJson(...args) {
        const [words, options] = splitOptions(args);
        const lines = (await this.cli(...words, '--json', options)).split('\n');
        return lines.filter(Boolean).map((line) => JSON.parse(line));
    }

    async addUser({ email = `user${++serial}@example.com`, password = randomUUID(), admin } = {}) {
        const flags = admin ? ['--admin'] : [];
        await this.cli('user', 'add', email, ...flags, '--password-stdin', { input: password });
        return { email, password };
    }

    async addWorkspace(owner, slug = `space-${++serial}`) {
        return (await this.cliJson('workspace', 'add', slug, '--owner', emailOf(owner)))[0];
    }

    async addMember(workspace, user, role) {
        await this.cli('member', 'add', slugOf(workspace), emailOf(user), '--role', role);
    }

    async addToken(user, options = {}) {
        const { scope = 'mcp:read mcp:write', resource = this.resource, expires } = options;
        const args = ['--user', emailOf(user), '--scope', scope, '--resource', resource];
        for (const workspace of options.workspaces ?? []) {
            args.push('--workspace', slugOf(workspace));
        }
        if (expires) {
            args.push('--expires', expires);
        }
        return (await this.cliJson('token', 'create', ...args))[0];
    }

    async addPages(workspace, files) {
        const dir = scratchDir('pages');
        for (const [name, content] of Object.entries(files)) {
            mkdirSync(dirname(join(dir, name)), { recursive: true });
            writeFileSync(join(dir, name), content);
        }
        await this.cli('import', slugOf(workspace), dir);
    }

    async addTenant({ scope, pages } = {}) {
        const user = await this.addUser();
        const workspace = await this.addWorkspace(user);
        if (pages) {
            await this.addPages(workspace, pages);
        }
        const { id, token } = await this.addToken(user, { scope });
        return { user, workspace, token, tokenId: id };
    }

    ledger(of) {
        return this.cliJson('ledger', ...(of.user ? ['--user', emailOf(of.user)] : [slugOf(of)]));
    }
}
