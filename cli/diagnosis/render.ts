import { counted, listInWords } from '../../shared/runtime/words.ts';
import {
  bold,
  cyan,
  dim,
  green,
  hanging,
  indent,
  type Line,
  paragraphs,
  red,
  type Span,
  WIDTH,
  yellow,
} from '../output/text.ts';
import { type Finding, groupBy, nameOf, SEVERITIES, type Severity } from './finding.ts';

/** Findings of one kind beyond this many are only named. */
const MOST_ALIKE = 3;

export const MARKS: Readonly<Record<Severity | 'ok', Span>> = {
  ok: green('✓ '),
  error: red('✗ '),
  warning: yellow('! '),
  note: cyan('i '),
};

/** Without a prompt sign, so that they can be pasted as they are. */
export function renderCommands(commands: readonly string[]): Line[] {
  return commands.flatMap((command) => command.split('\n').map(cyan));
}

function labelled(label: string, text: string): Line[] {
  return hanging(dim(label.padEnd(10)), text, WIDTH - 2);
}

function renderFix({ fix, commands }: Pick<Finding, 'fix' | 'commands'>): Line[] {
  return [...labelled('Fix', fix), ...indent(10, renderCommands(commands))];
}

function renderFinding(finding: Finding): Line[] {
  const { severity, reason, subject, message, evidence, services } = finding;
  const affected = subject.kind === 'Service' ? [] : services;
  return [
    [MARKS[severity], bold(reason), `  ${nameOf(subject)}`],
    ...indent(2, [
      ...labelled('Cause', message),
      ...evidence.flatMap((text, index) => labelled(index === 0 ? 'Evidence' : '', text)),
      ...(affected.length > 0 ? labelled('Affects', listInWords(affected)) : []),
      ...renderFix(finding),
    ]),
  ];
}

function inGroups(findings: readonly Finding[], render: (finding: Finding) => Line[]): Line[][] {
  return groupBy(findings, ({ severity, reason }) => `${severity} ${reason}`).flatMap((group) => {
    const [{ severity, reason }] = group;
    const rest = group.slice(MOST_ALIKE).map(({ subject }) => nameOf(subject));
    const shown = group.slice(0, MOST_ALIKE).map(render);
    return rest.length === 0
      ? shown
      : [...shown, hanging([MARKS[severity], bold(reason), '  '], `also ${listInWords(rest, 8)}`, WIDTH - 2)];
  });
}

export function renderFindings(findings: readonly Finding[]): Line[] {
  return paragraphs(...inGroups(findings, renderFinding));
}

/** Leaves the subject out where the message has it, or it is just Hailer as a whole. */
function briefly({ subject, message }: Finding): string {
  const named = [subject.name, `${subject.namespace}/${subject.name}`].some((name) =>
    message.startsWith(`${name} `),
  );
  return named || subject.kind === 'Namespace' ? message : `${nameOf(subject)}: ${message}`;
}

/** Causes only. */
export function renderBriefly(findings: readonly Finding[], width: number): Line[] {
  return inGroups(findings, (finding) => hanging(MARKS[finding.severity], briefly(finding), width)).flat();
}

/** "1 error and 2 warnings". */
export function tally(findings: readonly Finding[]): string {
  return listInWords(
    SEVERITIES.flatMap((severity) => {
      const { length } = findings.filter((finding) => finding.severity === severity);
      return length > 0 ? counted(length, severity) : [];
    }),
  );
}
