import assert from 'node:assert/strict';

const FIELD = /(\w+)=("(?:[^"\\]|\\["\\])*"|[^ "=\\]*)(?: |$)/gy;

/** The engine's log, as an object for each line. It throws unless all of it is logfmt. */
export function eventsOf({ engine }) {
    const lines = engine.log().split('\n').slice(0, -1);
    return lines.map((line) => {
        const fields = [...line.matchAll(FIELD)];
        assert.equal(fields.map(([whole]) => whole).join(''), line);
        return Object.fromEntries(
            fields.map(([, key, value]) => [key, value[0] === '"' ? JSON.parse(value) : value]),
        );
    });
}
