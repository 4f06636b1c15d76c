/* The tools, resources and prompts that the conformance suite asks for, and a few of our own. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
    CLIENT_CAPABILITIES_META_KEY,
    McpServer,
    ResourceTemplate,
    acceptedContent,
    completable,
    createRequestStateCodec,
    fromJsonSchema,
    inputRequired,
} from '@modelcontextprotocol/server';
import { z } from 'zod';

const PNG =
    'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';
const WAV = 'UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQIAAAAAAA==';
const IMAGE = { type: 'image', data: PNG, mimeType: 'image/png' };
const codec = createRequestStateCodec({ key: randomUUID() });

const text = (value) => ({ type: 'text', text: value });
const say = (value) => ({
    content: [text(typeof value === 'string' ? value : JSON.stringify(value))],
});
const embed = (uri) => ({
    type: 'resource',
    resource: { uri, mimeType: 'text/plain', text: 'In.' },
});
const form = (properties, message = 'Fill this in.') =>
    inputRequired.elicit({ message, requestedSchema: { type: 'object', properties } });
const field = (name, type = 'string') => form({ [name]: { type } });
const sample = (prompt = 'Say hello.') =>
    inputRequired.createMessage({
        messages: [{ role: 'user', content: text(prompt) }],
        maxTokens: 100,
    });
const titled = (...values) => values.map((value) => ({ const: value, title: `The ${value}` }));

/** Asks until it has every answer. To an older client, the SDK sends requests of its own. */
async function asking({ mcpReq }, inputRequests, state) {
    const answers = mcpReq.inputResponses ?? {};
    if (Object.keys(inputRequests).every((key) => answers[key])) {
        return say(`${mcpReq.requestState() ?? 'Answered'}: ${JSON.stringify(answers)}`);
    }
    return inputRequired({ inputRequests, requestState: state && (await codec.mint(state)) });
}

async function inSteps(values, step) {
    for (const value of values) {
        await step(value);
        await sleep(30);
    }
    return say('Done.');
}

const logging = ({ mcpReq }) =>
    inSteps(['started', 'processing data', 'completed'], (step) => mcpReq.log('info', step));

const PLAIN_TOOLS = {
    test_simple_text: () => say('This is a simple text response for testing.'),
    test_image_content: () => ({ content: [IMAGE] }),
    test_audio_content: () => ({ content: [{ type: 'audio', data: WAV, mimeType: 'audio/wav' }] }),
    test_embedded_resource: () => ({ content: [embed('test://embedded-resource')] }),
    test_multiple_content_types: () => ({
        content: [text('Three:'), IMAGE, embed('test://mixed')],
    }),
    test_error_handling: () => ({ ...say('This tool fails on purpose.'), isError: true }),
    test_tool_with_logging: logging,
    test_logging_tool: logging,
    test_tool_with_progress: ({ mcpReq: { _meta: { progressToken } = {}, notify } }) =>
        inSteps(progressToken === undefined ? [] : [0, 50, 100], (progress) =>
            notify({
                method: 'notifications/progress',
                params: { progressToken, progress, total: 100 },
            }),
        ),
    test_elicitation_sep1034_defaults: (context) =>
        asking(context, {
            defaults: form({
                name: { type: 'string', default: 'John Doe' },
                age: { type: 'integer', default: 30 },
                score: { type: 'number', default: 95.5 },
                status: {
                    type: 'string',
                    enum: ['active', 'inactive', 'pending'],
                    default: 'active',
                },
                verified: { type: 'boolean', default: true },
            }),
        }),
    test_elicitation_sep1330_enums: (context) =>
        asking(context, {
            enums: form({
                untitledSingle: { type: 'string', enum: ['option1', 'option2', 'option3'] },
                titledSingle: { type: 'string', oneOf: titled('value1', 'value2', 'value3') },
                legacyEnum: { type: 'string', enum: ['opt1', 'opt2'], enumNames: ['One', 'Two'] },
                untitledMulti: {
                    type: 'array',
                    items: { type: 'string', enum: ['option1', 'option2'] },
                },
                titledMulti: { type: 'array', items: { anyOf: titled('value1', 'value2') } },
            }),
        }),
    test_missing_capability: (context) => asking(context, { reply: sample() }),
    test_streaming_elicitation: (context) => asking(context, { user_name: field('name') }),
    test_input_required_result_elicitation: (context) =>
        asking(context, { user_name: field('name') }),
    test_input_required_result_sampling: (context) =>
        asking(context, { capital_question: sample() }),
    test_input_required_result_list_roots: (context) =>
        asking(context, { client_roots: inputRequired.listRoots() }),
    test_input_required_result_request_state: (context) =>
        asking(context, { confirm: field('ok', 'boolean') }, 'state-ok'),
    test_input_required_result_tampered_state: (context) =>
        asking(context, { confirm: field('ok', 'boolean') }, 'intact'),
    test_input_required_result_multiple_inputs: (context) =>
        asking(
            context,
            {
                user_name: field('name'),
                greeting: sample(),
                client_roots: inputRequired.listRoots(),
            },
            'all three',
        ),
    test_input_required_result_multi_round: (context) => {
        const first = acceptedContent(context.mcpReq.inputResponses, 'step1');
        return first || context.mcpReq.requestState()?.startsWith('after')
            ? asking(context, { step2: field('color') }, `after ${first?.name}`)
            : asking(context, { step1: field('name') }, 'begun');
    },
    test_input_required_result_capabilities: (context) => {
        const { sampling, elicitation } = context.mcpReq.envelope[CLIENT_CAPABILITIES_META_KEY];
        return asking(context, {
            ...(sampling && { greeting: sample() }),
            ...(elicitation && { user_name: field('name') }),
        });
    },
};

function addTools(server, { notify, events, addTool }) {
    const add = (name, shape, run) =>
        server.registerTool(name, { description: name, inputSchema: z.object(shape) }, run);
    const announce = (change) => () => (change(), say('Announced.'));
    let count = 0;
    const tools = {
        ...PLAIN_TOOLS,
        test_trigger_tool_change: announce(() => addTool(`added_${randomUUID().slice(0, 8)}`)),
        test_trigger_prompt_change: announce(notify.promptsChanged),
        touch: announce(() => notify.resourceUpdated('test://watched-resource')),
        count: () => say(++count),
        link: () => ({
            content: [{ type: 'resource_link', uri: 'test://static-text', name: 'Text' }],
        }),
        inspect: ({ http, mcpReq }) =>
            say({
                id: mcpReq.id,
                meta: mcpReq._meta,
                headers: Object.fromEntries(http?.req.headers ?? []),
            }),
        pause: async ({ http }) => {
            http.closeSSE();
            await sleep(50);
            return say('Resumed.');
        },
        hang: ({ mcpReq: { signal } }) => {
            events.push('hanging');
            return new Promise((resolve) => {
                signal.onabort = () => resolve(say(events.push('cancelled')));
            });
        },
    };
    for (const [name, run] of Object.entries(tools)) {
        add(name, {}, (_, context) => run(context));
    }
    add('test_sampling', { prompt: z.string() }, ({ prompt }, context) =>
        asking(context, { reply: sample(prompt) }),
    );
    add('test_elicitation', { message: z.string() }, ({ message }, context) =>
        asking(context, {
            person: form({ username: { type: 'string' }, email: { type: 'string' } }, message),
        }),
    );
    add('repeat', { times: z.number() }, async ({ times }, context) => {
        await PLAIN_TOOLS.test_tool_with_progress(context);
        return say('ab\n'.repeat(times));
    });
    const region = { type: 'string', 'x-mcp-header': 'Region' };
    const inputSchema = fromJsonSchema({ type: 'object', properties: { region } });
    const outputSchema = z.object({ region: z.string() });
    server.registerTool(
        'locate',
        { description: 'locate', inputSchema, outputSchema },
        (place) => ({
            ...say(place),
            structuredContent: place,
        }),
    );
}

function addResources(server) {
    const add = (name, uri, mimeType, content) =>
        server.registerResource(name, uri, { description: name, mimeType }, ({ href }, values) => ({
            contents: [{ uri: href, mimeType, ...content(values) }],
        }));
    add('text', 'test://static-text', 'text/plain', () => ({ text: 'Static text.' }));
    add('binary', 'test://static-binary', 'image/png', () => ({ blob: PNG }));
    add('watched', 'test://watched-resource', 'text/plain', () => ({ text: 'Watched.' }));
    const template = new ResourceTemplate('test://template/{id}/data', {
        list: undefined,
        complete: { id: (start) => [`${start}1`] },
    });
    add('data', template, 'application/json', ({ id }) => ({ text: JSON.stringify({ id }) }));
}

function addPrompts(server) {
    const add = (name, shape, contents) =>
        server.registerPrompt(
            name,
            { description: name, argsSchema: shape && z.object(shape) },
            (values) => ({
                messages: contents(values).map((content) => ({ role: 'user', content })),
            }),
        );
    const arg1 = completable(z.string(), (start) =>
        ['paris', 'park', 'rome'].filter((word) => word.startsWith(start)),
    );
    add('test_simple_prompt', undefined, () => [text('This is a simple prompt for testing.')]);
    add('analyze', undefined, () => [text('Change whatever you like.')]);
    add('test_prompt_with_arguments', { arg1, arg2: z.string() }, (values) => [
        text(`Prompt with arguments: arg1='${values.arg1}', arg2='${values.arg2}'`),
    ]);
    add('test_prompt_with_embedded_resource', { resourceUri: z.string() }, ({ resourceUri }) => [
        embed(resourceUri),
    ]);
    add('test_prompt_with_image', undefined, () => [IMAGE, text('Describe it.')]);
    server.registerPrompt(
        'test_input_required_result_prompt',
        { description: 'Asks first.' },
        ({ mcpReq }) =>
            mcpReq.inputResponses?.user_context
                ? { messages: [{ role: 'user', content: text('With context.') }] }
                : inputRequired({ inputRequests: { user_context: field('context') } }),
    );
}

export function addExtraTool(server, name) {
    server.registerTool(name, { description: name }, () => say(name));
}

/** `shared` is the fixture. Without `notify`, changes go to this server's own connection. */
export function createServer(shared, notify) {
    const server = new McpServer(
        { name: 'fixture', version: '1' },
        {
            capabilities: { logging: {}, resources: { subscribe: true, listChanged: true } },
            requestState: { verify: codec.verify },
        },
    );
    const subscribed = new Set();
    server.server.setRequestHandler('resources/subscribe', ({ params }) => {
        subscribed.add(params.uri);
        return {};
    });
    notify ??= {
        promptsChanged: () => server.sendPromptListChanged(),
        resourceUpdated: (uri) =>
            (shared.isChild || subscribed.has(uri)) && server.server.sendResourceUpdated({ uri }),
    };
    addTools(server, { ...shared, notify });
    for (const name of shared.extraTools) {
        addExtraTool(server, name);
    }
    addResources(server);
    addPrompts(server);
    return server;
}
