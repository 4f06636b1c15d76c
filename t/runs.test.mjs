// The parts share one stack, and each goes on from what those before it have left.
import { describe } from 'node:test';
import { agents } from './runs/agents.mjs';
import { analysis } from './runs/analysis.mjs';
import { authority } from './runs/authority.mjs';
import { editing } from './runs/editing.mjs';
import { useStack } from './runs/fixture.mjs';
import { records } from './runs/records.mjs';

describe('runs', () => {
    useStack();
    describe('analysis', analysis);
    describe('editing', editing);
    describe('authority', authority);
    describe('agents', agents);
    describe('records', records);
});
