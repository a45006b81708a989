/** An Ethernet address as six lower-case pairs joined by colons. */
export type Mac = string & { readonly brand: 'Mac' };

export const MAC_BYTES = 6;
export const BROADCAST_MAC = 'ff:ff:ff:ff:ff:ff' as Mac;

const HEX_PAIRS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

export function parseMac(text: string): Mac | undefined {
  return /^[0-9a-f]{2}(:[0-9a-f]{2}){5}$/i.test(text) ? (text.toLowerCase() as Mac) : undefined;
}

export function macToBytes(mac: Mac): Buffer {
  return Buffer.from(mac.replaceAll(':', ''), 'hex');
}

/** Reads the address at `offset`. The caller has checked the length. */
export function readMac(bytes: Uint8Array, offset: number): Mac {
  let text = HEX_PAIRS[bytes[offset] ?? 0];
  for (let index = 1; index < MAC_BYTES; index++) text += `:${HEX_PAIRS[bytes[offset + index] ?? 0]}`;
  return text as Mac;
}
