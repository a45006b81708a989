import type { ObjectRef, Problem } from './model.ts';

export type Path = Problem['path'];

/** A problem before it is tied to its object. */
export interface Finding {
  readonly severity: Problem['severity'];
  readonly reason: string;
  readonly path: Path;
  /** Whole sentences that name the value and the fix. */
  readonly text: string;
}

const MAX_QUOTED_LENGTH = 80;

/** A user's value, fit for a message: on one line and of bounded length. */
export function quote(value: unknown): string {
  const text = JSON.stringify(value) ?? 'nothing';
  return text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text;
}

/** `spec.addresses[1]`. */
export function formatPath(path: Path): string {
  const steps = path.map((step) =>
    typeof step === 'string' && /^[\w-]{1,80}$/.test(step) ? `.${step}` : `[${quote(step)}]`,
  );
  return steps.join('').replace(/^\./, '');
}

export function refOf({ kind, namespace, name, uid }: ObjectRef): ObjectRef {
  return { kind, namespace, name, uid };
}

export function problemOf(object: ObjectRef, { severity, reason, path, text }: Finding): Problem {
  const message = `${object.kind} ${object.name}: ${formatPath(path)}: ${text}`;
  return { object: refOf(object), severity, reason, path, message };
}

export function isError({ severity }: Pick<Finding, 'severity'>): boolean {
  return severity === 'error';
}
