import { createHash } from 'node:crypto';

const MAX_LENGTH = 63;

/** An object's name as a label value. A name may be longer than a label allows; it then ends in its hash. */
export function labelValue(name: string): string {
  if (name.length <= MAX_LENGTH) return name;
  return `${name.slice(0, MAX_LENGTH - 11)}-${createHash('sha256').update(name).digest('hex').slice(0, 10)}`;
}
