/*
 * Workloads that time one caller in a workspace from corpus.mjs, at each size.
 *     measure(wiki)    gives figures: { what, value }, and a target as `under` or `atLeast`
 */
import { EDITING } from './editing.mjs';
import { LISTENING } from './listening.mjs';
import { SEARCHING } from './searching.mjs';

export const TIMINGS = [...SEARCHING, ...EDITING, ...LISTENING];
