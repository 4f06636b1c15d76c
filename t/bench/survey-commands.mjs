// Every command that is declared, with operands chosen by their names.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, scratchDir } from '../lib/paths.mjs';
import { shareDir } from '../lib/shares.mjs';
import * as fresh from './survey-inputs.mjs';

const CLI = join(ROOT, 'engine/cli');
const COVERS_ALL =
    /^(ledger|export|import|(app|balance|connection|member|token|user|workspace) list)$/;

const OPERANDS = {
    SLUG: () => 'home',
    '[SLUG]': () => 'home',
    EMAIL: (site) => fresh.person(site).email,
    APP: fresh.clientId,
    ID: fresh.connection,
    NAME: fresh.name,
    CREDITS: () => '10',
    DIR: () => scratchDir('survey'),
    'on|off': () => 'on',
};

/** Runs another command first, whose operands this one then takes. */
const after =
    (command, operandsFor, ...options) =>
    async (site) => {
        const operands = operandsFor(site);
        await site.stack.cli(...command.split(' '), ...operands, ...options);
        return operands;
    };
const aField = (site) => ['home', `f${site.next('field')}`];
const theDirectory = () => ['company'];

const aDocumentApp = (status) => async (site) => [await fresh.documentApp(site, status)];

async function aShare(site) {
    const name = fresh.name(site);
    await site.stack.cli('share', 'add', 'home', name, shareDir());
    return ['home', name];
}

/** What follows the command's name, given the operands that it would otherwise get. */
const ARGUMENTS = {
    'user add': (site) => [fresh.email(site), '--password-stdin'],
    'user invite': (site) => [fresh.email(site)],
    'user set': (site, usual) => [...usual, '--name', 'Renamed'],
    'user password': (site, usual) => [...usual, '--password-stdin'],
    'user second-factor-off': async (site) => [(await fresh.personWithFactor(site)).email],
    async 'user unlink'(site) {
        const { id, email } = fresh.outsider(site);
        const sql = `INSERT INTO identities (issuer, subject, user_id) VALUES ('gone', $1, $2)`;
        await site.stack.sql(sql, [email, id]);
        return [email];
    },
    'workspace add': (site) => [fresh.name(site), '--owner', site.owner.email],
    'workspace set': (site, usual) => [...usual, '--private'],
    'member add': (site, usual) => [...usual, '--role', 'viewer'],
    'balance set': (site, usual) => [...usual, '--credits', '100'],
    'share add': (site) => ['home', fresh.name(site), shareDir()],
    'share set': async (site) => [...(await aShare(site)), '--read-only'],
    'share remove': aShare,
    'field add': (site) => [...aField(site), '--type', 'text'],
    'field remove': after('field add', aField, '--type', 'text'),
    'token create': ({ owner }) => ['--user', owner.email, '--scope', 'mcp:read'],
    'app show': () => ['app-0'],
    'app add': (site, usual) => [...usual, '--device'],
    'app rotate': async (site) => {
        const id = fresh.name(site);
        await site.stack.cli('app', 'add', id, '--client-id', id, '--device', '--secret');
        return [id];
    },
    'app reinstate': aDocumentApp('revoked'),
    'app pin': aDocumentApp(),
    'app unpin': aDocumentApp(),
    'app policy': () => ['app-0', '--scope', 'mcp:write'],
    'app destructive': (site, usual) => [...usual, '--scope', 'files.delete'],
    'scim token': theDirectory,
    'scim apply': after('scim token', theDirectory),
    'scim revoke': after('scim token', theDirectory),
    'scim forget': after('scim token', theDirectory),
    'toolset diff': async (site) => [(await fresh.heldTool(site)).toolset],
    'toolset accept': async (site) => Object.values(await fresh.heldTool(site)),
    'settings set': (site) => ['analytics_days', String(60 + site.next('days'))],
    async import(site) {
        site.exported ??= scratchDir('survey');
        await site.stack.cli('export', 'home', site.exported, '--overwrite');
        return ['home', site.exported];
    },
    doctor: ({ stack }) => [stack.mcpUrl],
    extract: () => ['html'],
};

function declaredIn(file) {
    const source = readFileSync(join(CLI, file), 'utf8');
    return [...source.matchAll(/struct command \w+ = \{\s*\.name = "([^"]+)",(.*?)\};/gs)].map(
        ([, name, rest]) => ({
            name,
            operands: JSON.parse(`[${rest.match(/\.operands = \{(.*?)\}/s)?.[1] ?? ''}]`),
        }),
    );
}

const SERVE = {
    surface: 'command',
    name: 'serve, until it listens, and its stop',
    prepare: async (site) =>
        (site.spare ??= await site.stack.addNode({ engine: false, nginx: false })),
    async perform(site, { engine }) {
        await engine.start();
        await engine.stop();
        return false;
    },
};

function operation({ name, operands }) {
    return {
        surface: 'command',
        name,
        reads: / (list|show)$|^(events|ledger|export)$/.test(name),
        coversAll: COVERS_ALL.test(name),
        lacksInput: !(ARGUMENTS[name] || operands.every((o) => OPERANDS[o])),
        prepare(site) {
            const usual = operands.map((operand) => OPERANDS[operand]?.(site));
            return ARGUMENTS[name]?.(site, usual) ?? usual;
        },
        async perform({ stack }, args) {
            const input = 'a long enough password';
            const { code, stderr } = await stack.tryCli(...name.split(' '), ...args, { input });
            return code !== 0 && `${code} ${stderr}`;
        },
    };
}

export const COMMANDS = readdirSync(CLI)
    .filter((file) => file.endsWith('.c'))
    .flatMap(declaredIn)
    .map((command) => (command.name === 'serve' ? SERVE : operation(command)));
