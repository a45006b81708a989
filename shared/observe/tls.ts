import { readFileSync, unwatchFile, watchFile } from 'node:fs';
import { createServer, type Server } from 'node:https';
import { join } from 'node:path';
import { getCiphers, type SecureContextOptions } from 'node:tls';
import { messageOf, SetupError } from '../runtime/errors.ts';
import { selfSignedCertificate } from './certificate.ts';
import type { Logger } from './log.ts';

/** MetalLB's flags, which use Go's names and numbers. */
export interface TlsFlags {
  readonly metricsCertDir?: string;
  readonly tlsMinVersion?: string;
  readonly tlsCipherSuites?: string;
  readonly tlsCurvePreferences?: string;
}

/** IANA's TLS Supported Groups. */
const GROUPS: Readonly<Record<string, string>> = {
  23: 'P-256',
  24: 'P-384',
  25: 'P-521',
  29: 'X25519',
  4588: 'X25519MLKEM768',
};

function opensslCipher(ianaName: string): string {
  const name = ianaName
    .replace(/^TLS_(RSA_WITH_)?/, '')
    .replace(/_WITH|_CBC|(?<=POLY1305)_SHA256/g, '')
    .replace('AES_', 'AES')
    .replaceAll('_', '-');
  if (getCiphers().includes(name.toLowerCase())) return name;
  throw new SetupError(
    `--tls-cipher-suites: "${ianaName}" is not a TLS 1.2 suite. Use names such as TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256.`,
  );
}

function opensslGroup(id: string): string {
  const name = GROUPS[id];
  if (name) return name;
  throw new SetupError(
    `--tls-curve-preferences: "${id}" is not a known curve. Use ${Object.keys(GROUPS).join(', ')}.`,
  );
}

export function tlsPolicy({
  tlsMinVersion,
  tlsCipherSuites,
  tlsCurvePreferences,
}: TlsFlags): SecureContextOptions {
  if (tlsMinVersion && !/^VersionTLS1[23]$/.test(tlsMinVersion)) {
    throw new SetupError(
      `--tls-min-version: "${tlsMinVersion}" is not known. Use VersionTLS12 or VersionTLS13.`,
    );
  }
  const translate = (list: string | undefined, each: (item: string) => string): string | undefined =>
    list ? list.replace(/\s/g, '').split(',').map(each).join(':') : undefined;
  return {
    minVersion: tlsMinVersion === 'VersionTLS12' ? 'TLSv1.2' : 'TLSv1.3',
    ciphers: translate(tlsCipherSuites, opensslCipher),
    ecdhCurve: translate(tlsCurvePreferences, opensslGroup),
  };
}

/** Uses the folder's certificate and follows its renewals, or else a self-signed one. */
export function createTlsServer(flags: TlsFlags, log: Logger): Server {
  const { metricsCertDir: folder } = flags;
  const policy = tlsPolicy(flags);
  const load = (): SecureContextOptions => ({
    ...policy,
    ...(folder
      ? { cert: readFileSync(join(folder, 'tls.crt')), key: readFileSync(join(folder, 'tls.key')) }
      : selfSignedCertificate('hailer')),
  });
  let server: Server;
  try {
    server = createServer(load());
  } catch (error) {
    throw new SetupError(
      `Cannot serve metrics over TLS (${messageOf(error)}). Check --metrics-cert-dir and --tls-*.`,
    );
  }
  const reload = (): void => {
    try {
      server.setSecureContext(load());
    } catch (error) {
      log.warn(`Keeping the old metrics certificate, since the new one is unusable: ${messageOf(error)}`);
    }
  };
  for (const file of folder ? [join(folder, 'tls.crt'), join(folder, 'tls.key')] : []) {
    watchFile(file, { persistent: false }, reload);
    server.on('close', () => unwatchFile(file, reload));
  }
  return server;
}
