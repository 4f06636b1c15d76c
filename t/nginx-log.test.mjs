import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startStack, until } from './lib/harness.mjs';

const options = (http2) => ({
    http2,
    http: `log_format all '$status $request $request_uri $args $arg_code $http_referer';`,
    server: ({ dir }) => `
        access_log ${join(dir, 'all.log')} all;
        location /api { mcp_api; }
        location = /closed { mcp; deny all; error_page 403 /site; }
        location = /site { return 204; }`,
});

for (const http2 of [false, true]) {
    test(`no code in a URL reaches nginx’s logs, over HTTP/${http2 ? 2 : 1.1}`, async (t) => {
        const stack = await startStack(options(http2));
        t.after(() => stack.stop());
        const { email } = await stack.addUser();
        const [{ url }] = await stack.cliJson('user', 'reset', email);
        const { pathname, search, searchParams } = new URL(url);
        const paths = [
            pathname,
            '/oauth/device',
            '/oauth/token',
            '/mcp',
            '/api/tools/x',
            '/closed',
        ];
        const headers = { referer: url };

        assert.ok((await stack.http(pathname + search)).text.includes(email));
        for (const path of paths) {
            await stack.http(path + search, { headers });
            await stack.http(path, { headers });
        }
        await stack.http('/site?kept=1');

        const read = () => readFileSync(join(stack.dir, 'all.log'), 'utf8');
        await until(() => read().includes('GET /site'));
        assert.match(read(), /^200 GET \/console\/welcome\?code=\*+ HTTP/m);
        assert.match(read(), /GET \/site\?kept=1 /);
        assert.match(stack.nginx.log(), /forbidden by rule/);
        const logs = read() + stack.nginx.log() + stack.engine.log();
        assert.ok(!logs.includes(searchParams.get('code')), logs);
    });
}
