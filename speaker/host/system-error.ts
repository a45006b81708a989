import { getSystemErrorMap, getSystemErrorName } from 'node:util';

/** A failed system call, such as "connect to 10.0.0.1 port 179: ECONNREFUSED (connection refused)". */
export class SystemError extends Error {
  /** The errno's name, as on Node's own errors. */
  readonly code: string;
  /** What was being done. */
  readonly action: string;

  constructor(action: string, errno: number) {
    const code = errnoName(errno);
    const words = getSystemErrorMap().get(-errno)?.[1];
    super(`${action}: ${code}${words === undefined ? '' : ` (${words})`}`);
    this.code = code;
    this.action = action;
  }
}

export function errnoName(errno: number): string {
  return getSystemErrorName(-errno);
}

export function hasCode(error: unknown, ...codes: readonly string[]): error is SystemError {
  return error instanceof SystemError && codes.includes(error.code);
}
