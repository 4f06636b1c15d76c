import { generateKeyPairSync, randomUUID } from 'node:crypto';

/** A key that signs JWTs: P-256, or with 'rsa' one of 2048 bits. */
export function newKey(type = 'ec', options = { namedCurve: 'P-256', modulusLength: 2048 }) {
    const { publicKey, privateKey } = generateKeyPairSync(type, options);
    const kid = randomUUID();
    const jwk = { ...publicKey.export({ format: 'jwk' }), kid };
    return { kid, privateKey, jwk, alg: type === 'ec' ? 'ES256' : 'RS256' };
}
