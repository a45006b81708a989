// A self-signed certificate for the metrics port. Node can sign but cannot issue, and the few DER
// structures of RFC 5280 §4.1 cost less than a certificate library would in every daemon's memory.
import { generateKeyPairSync, randomBytes, sign, X509Certificate } from 'node:crypto';

const TAG = {
  integer: 0x02,
  bits: 0x03,
  oid: 0x06,
  utf8: 0x0c,
  utcTime: 0x17,
  time: 0x18,
  sequence: 0x30,
  set: 0x31,
};

function der(tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const { length } = content;
  const longForm = length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...(length < 0x80 ? [length] : longForm)]), content]);
}

const ECDSA_WITH_SHA256 = der(TAG.sequence, der(TAG.oid, Buffer.from('2a8648ce3d040302', 'hex')));
const COMMON_NAME = der(TAG.oid, Buffer.from('550403', 'hex'));
/** The key lives only as long as the process, so the certificate has no expiry (RFC 5280 §4.1.2.5). */
const VALIDITY = der(
  TAG.sequence,
  der(TAG.utcTime, Buffer.from('000101000000Z')),
  der(TAG.time, Buffer.from('99991231235959Z')),
);

export function selfSignedCertificate(commonName: string): { cert: string; key: string } {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const attribute = der(TAG.sequence, COMMON_NAME, der(TAG.utf8, Buffer.from(commonName)));
  const name = der(TAG.sequence, der(TAG.set, attribute));
  const serial = der(TAG.integer, Buffer.from([1]), randomBytes(15));
  const keyInfo = publicKey.export({ type: 'spki', format: 'der' });
  const unsigned = der(TAG.sequence, serial, ECDSA_WITH_SHA256, name, VALIDITY, name, keyInfo);
  const signature = der(TAG.bits, Buffer.from([0]), sign('sha256', unsigned, privateKey));
  return {
    cert: new X509Certificate(der(TAG.sequence, unsigned, ECDSA_WITH_SHA256, signature)).toString(),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}
