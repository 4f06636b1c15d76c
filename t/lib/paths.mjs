import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = resolve(fileURLToPath(import.meta.url), '../../..');
export const BUILD = resolve(ROOT, process.env.BUILD ?? 'build');
export const BUN = join(ROOT, 't/node_modules/@oven/bun-linux-x64/bin/bun');
export const SERVICE = join(ROOT, 'engine/dist/service.sh');

// Not under TMPDIR: a socket's path must be short, and other users must be able to reach it.
const scratch = mkdtempSync('/tmp/ngx-mcp-test.');
chmodSync(scratch, 0o755);
process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));
for (const signal of ['SIGINT', 'SIGTERM']) {
    process.on(signal, () => process.exit(1));
}

/** A new folder that anyone may read, removed when this process ends. */
export function scratchDir(name) {
    const dir = mkdtempSync(join(scratch, `${name}.`));
    chmodSync(dir, 0o755);
    return dir;
}
