/*
 * Workloads that time one caller in a workspace from corpus.mjs, at each size.
 *     measure(wiki)    gives figures: { what, value }, and a target as `under` or `atLeast`
 *     withoutPages     it needs only wiki.stack, and the size, which is its second argument
 */
import { CONSOLE } from './console.mjs';
import { EDITING } from './editing.mjs';
import { LISTENING } from './listening.mjs';
import { SEARCHING } from './searching.mjs';

export const TIMINGS = [...SEARCHING, ...EDITING, ...CONSOLE, ...LISTENING];
