import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, setGlobalDispatcher } from 'undici';
import { SERVICE, scratchDir } from './paths.mjs';

let made;

/** This process's self-signed certificate for loopback. From the first call, fetch() trusts it. */
export function certificate() {
    if (!made) {
        const dir = scratchDir('tls');
        execFileSync(SERVICE, ['certificate', dir]);
        const certFile = join(dir, 'cert.pem');
        made = { certFile, keyFile: join(dir, 'key.pem'), ca: readFileSync(certFile) };
        setGlobalDispatcher(new Agent({ connect: { ca: made.ca } }));
    }
    return made;
}
