import { createPrivateKey, X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { selfSignedCertificate } from '../../../../shared/observe/certificate.ts';
import { tlsPolicy } from '../../../../shared/observe/tls.ts';

test('the self-signed certificate verifies, and fits its key', () => {
  const { cert, key } = selfSignedCertificate('hailer');
  const certificate = new X509Certificate(cert);
  expect(certificate.subject).toBe('CN=hailer');
  expect(certificate.verify(certificate.publicKey)).toBe(true);
  expect(certificate.checkPrivateKey(createPrivateKey(key))).toBe(true);
});

test("Go's names and numbers become OpenSSL's", () => {
  const tlsCipherSuites =
    'TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256';
  expect(tlsPolicy({ tlsMinVersion: 'VersionTLS12', tlsCipherSuites, tlsCurvePreferences: '29,23' })).toEqual(
    {
      minVersion: 'TLSv1.2',
      ciphers: 'ECDHE-RSA-AES128-GCM-SHA256:ECDHE-ECDSA-CHACHA20-POLY1305',
      ecdhCurve: 'X25519:P-256',
    },
  );
});

test.each([
  [{ tlsMinVersion: '1.2' }, '--tls-min-version: "1.2"'],
  [{ tlsCipherSuites: 'RC4' }, '--tls-cipher-suites: "RC4"'],
  [{ tlsCurvePreferences: 'X25519' }, '--tls-curve-preferences: "X25519"'],
])('%o is refused by name', (flags, words) => expect(() => tlsPolicy(flags)).toThrow(words));
