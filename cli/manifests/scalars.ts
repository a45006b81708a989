// Unquoted YAML scalars as kubectl reads them: YAML 1.1's booleans and octals, but not its base-60 numbers
// or dates. None of the yaml package's schemas does that, and its 1.1 one turns the community 64512:1 into a number.

const NULL = /^(~|null|Null|NULL|)$/;
const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/;
const FALSE = /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/;
const PREFIXED_INTEGER = /^(0x[0-9a-f]+|0o[0-7]+|0b[01]+)$/i;
const DECIMAL = /^(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

export type ReadScalar = (text: string) => unknown;

export function asKubectlReads(text: string): string | number | boolean | null {
  if (NULL.test(text)) return null;
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  if (!/^[-+.\d]/.test(text)) return text;
  const sign = text.startsWith('-') ? -1 : 1;
  const digits = text.replace(/^[-+]|_/g, '');
  if (/^0[0-7]+$/.test(digits)) return sign * Number.parseInt(digits, 8);
  const number = PREFIXED_INTEGER.test(digits) || DECIMAL.test(digits) ? Number(digits) : Number.NaN;
  return Number.isFinite(number) ? sign * number : text;
}

/** For formats in which the field decides the type, so that `password: 007` keeps its zeros. */
export function asWritten(text: string): string | null {
  return NULL.test(text) ? null : text;
}
