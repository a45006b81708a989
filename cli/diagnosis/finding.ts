import { compareText } from '../../shared/runtime/words.ts';
import type { Subject } from '../suggest.ts';

/** A note needs no action, and never changes the exit code. */
export const SEVERITIES = ['error', 'warning', 'note'] as const;
export type Severity = (typeof SEVERITIES)[number];

export interface Finding {
  readonly severity: Severity;
  /** Stable CamelCase. */
  readonly reason: string;
  readonly subject: Subject;
  readonly message: string;
  readonly evidence: readonly string[];
  readonly fix: string;
  /** For a POSIX shell. */
  readonly commands: readonly string[];
  /** Keys of the Services that suffer from it. */
  readonly services: readonly string[];
}

type Draft = Omit<Finding, 'commands' | 'services'> & Partial<Finding>;

export function finding({
  severity,
  reason,
  subject,
  message,
  evidence,
  fix,
  commands = [],
  services = [],
}: Draft): Finding {
  const { kind, namespace, name } = subject;
  return { severity, reason, subject: { kind, namespace, name }, message, evidence, fix, commands, services };
}

export const nodeSubject = (name: string): Subject => ({ kind: 'Node', namespace: null, name });

export function serviceSubject({ namespace, name }: Omit<Subject, 'kind'>): Subject {
  return { kind: 'Service', namespace, name };
}

export function nameOf({ kind, namespace, name }: Subject): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

/** A test fails when a daemon's message has a sentence that opens with a word it does not know. */
const INSTRUCTION_WORDS =
  'Add Allow Bring Change Check Configure Correct Create Define Delete Did Enable Give If Keep Label Leave Let Lower Make ' +
  'Merge Move Name Otherwise Put Raise Remove Rename Repair Request Restore Run See Set Shorten Shrink Start Take Turn Under ' +
  'Unset Use Widen With Write';
const INSTRUCTION = new RegExp(`(?<=[.?]) (?=(?:${INSTRUCTION_WORDS.replaceAll(' ', '|')}) )`);
const QUOTED = /"(?:[^"\\]|\\.)*"/g;

/** The daemons' messages give the cause, then what to do. This parts them at the first instruction. */
export function causeAndFix(text: string, otherwise: string): { message: string; fix: string } {
  const index = text.replace(QUOTED, (quoted) => '_'.repeat(quoted.length)).search(INSTRUCTION);
  return index < 0
    ? { message: text, fix: otherwise }
    : { message: text.slice(0, index), fix: text.slice(index + 1) };
}

/** The gravest first. Within a severity, what lies under a Service comes before the Service that it breaks. */
export function byUrgency(a: Finding, b: Finding): number {
  return (
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
    Number(a.subject.kind === 'Service') - Number(b.subject.kind === 'Service') ||
    compareText(a.reason, b.reason) ||
    compareText(nameOf(a.subject), nameOf(b.subject))
  );
}

export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return [...groups.values()];
}
