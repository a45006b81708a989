/** A fault in flags, credentials or privileges: shown as one line, with exit code 2 and no stack trace. */
export class SetupError extends Error {}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && error.message === '') return error.errors.map(messageOf).join('; ');
  return error instanceof Error ? error.message : String(error);
}
