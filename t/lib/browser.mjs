import { execFileSync } from 'node:child_process';

const OFFLINE = [
    '--disable-gpu',
    '--disable-quic',
    '--no-first-run',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
    '--no-proxy-server',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1',
];

/**
 * A Playwright Browser that reaches only loopback and accepts the stack's certificate. It is
 * `chromium` on PATH, or the program that CHROMIUM names. Close it before the stack stops.
 */
export async function launchBrowser() {
    const { chromium } = await import('playwright-core');
    const program = process.env.CHROMIUM ?? 'chromium';
    return chromium.launch({
        executablePath: execFileSync('which', [program], { encoding: 'utf8' }).trim(),
        args: [...OFFLINE, '--ignore-certificate-errors'],
    });
}
