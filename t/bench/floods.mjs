/* What is left of a good caller's rate while strangers flood the same nginx. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { ROOT, rpcRequest, run } from '../lib/harness.mjs';
import { Visitor, encode, formOf } from '../lib/oauth.mjs';
import { stdoutOf } from '../lib/process.mjs';
import { rawRequest } from './load.mjs';
import { GET_PAGE } from './workloads.mjs';

const NUMBER = '@'.repeat(10);
const CONNECTIONS = 16;

/** Fails unless the flood got the first of these statuses, and no other than the rest. */
export async function flood({ url }, request, seconds, [usual, ...others]) {
    const options = ['-t1', `-c${CONNECTIONS}`, `-d${seconds}s`, '--timeout', '10s'];
    const script = ['-s', join(ROOT, 't/bench/flood.lua'), url, '--', request];
    const output = stdoutOf(await run('wrk', [...options, ...script]), 'wrk');
    const lines = output.match(/^status .*/gm) ?? [];
    const statuses = lines.map((line) => Number(line.match(/\d+/)));
    const unexpected = statuses.filter((status) => !others.includes(status));
    assert.deepEqual(unexpected, [usual], output);
    console.error(`the flood got ${lines.join(', ')}`);
}

function floodWithTokens({ stack }, seconds) {
    const request = rpcRequest(NUMBER.padEnd(96, 'f'), 'server/discover');
    return flood(stack, rawRequest(stack.port, request), seconds, [401, 429, 503]);
}

async function floodWithSignIns({ stack }, seconds) {
    const stranger = new Visitor(stack);
    const form = formOf(await stranger.get('/oauth/device'), 'sign-in');
    const headers = {
        'content-type': 'application/x-www-form-urlencoded',
        cookie: [...stranger.cookies].map((pair) => pair.join('=')).join('; '),
    };
    const body = `${encode({ ...form, password: 'wrong' })}&email=${NUMBER}%40example.com`;
    const request = rawRequest(stack.port, { headers, body }, '/oauth/sign-in');
    // As if from many addresses: no throttle spares the engine a password hash.
    const forget = setInterval(() => stack.sql('DELETE FROM throttles'), 500);
    await flood(stack, request, seconds, [403, 429, 503]).finally(() => clearInterval(forget));
}

const terms = { ...GET_PAGE, against: ['no flood'], p99Goal: undefined, goal: 0.5 };

export const FLOODS = [
    { ...terms, name: 'sign-in-flood', beside: floodWithSignIns },
    { ...terms, name: 'bad-token-flood', beside: floodWithTokens },
];
