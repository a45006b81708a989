import { NODES } from '../../shared/api/resources.ts';
import { SetupError } from '../../shared/runtime/errors.ts';
import { nodeNamed, readCluster, type Session, wasRead } from '../cluster.ts';
import { EXIT, type ExitCode, exitCodeFor, type OutputFlags } from '../command.ts';
import { MARKS, renderFindings } from '../diagnosis/render.ts';
import { interruptibly, say } from '../follow.ts';
import { table } from '../output/table.ts';
import { printReport } from '../output/terminal.ts';
import { dim, green, hanging, type Line, paragraphs, red, type Span } from '../output/text.ts';
import { Temporaries } from '../temporaries.ts';
import { imageOf } from './objects.ts';
import { Trial, type TrialResult } from './trial.ts';
import type { Attempt } from './verdict.ts';

export interface ClientIpFlags {
  readonly image?: string;
  readonly pool?: string;
  readonly node?: string;
  readonly timeout: number;
}

export interface ClientIpReport extends TrialResult {
  /** Null when the test could not tell. */
  readonly preserved: boolean | null;
}

export function clientIpReport(result: TrialResult): ClientIpReport {
  const reasons = result.findings.map(({ reason }) => reason);
  const proven =
    result.attempts.some(({ via, outcome }) => via === 'external' && outcome === 'preserved') &&
    !reasons.includes('TestedFromInside');
  return { preserved: reasons.includes('ClientAddressRewritten') ? false : proven || null, ...result };
}

function attemptRow({ via, target, outcome, sentFrom, seen }: Attempt): Span[] {
  return [
    via === 'external' ? 'External address' : 'NodePort',
    target,
    sentFrom ?? dim('-'),
    seen ?? dim('-'),
    (outcome === 'preserved' ? green : red)(outcome),
  ];
}

export function renderClientIp({ preserved, node, attempts, findings }: ClientIpReport): Line[] {
  let headline = hanging(MARKS.warning, "The test could not tell whether pods see the client's address.");
  if (preserved)
    headline = hanging(
      MARKS.ok,
      `Under externalTrafficPolicy: Local, a pod on ${node} sees the client's address.`,
    );
  if (preserved === false)
    headline = hanging(
      MARKS.error,
      `A pod on ${node} does not see the client's address, even under externalTrafficPolicy: Local.`,
    );
  return paragraphs(
    headline,
    table(['THROUGH', 'AT', 'SENT FROM', 'POD SAW', 'RESULT'], attempts.map(attemptRow)),
    renderFindings(findings),
  );
}

async function chosenNode(session: Session, argument: string): Promise<string> {
  const { store, gaps } = await readCluster(session);
  return wasRead(gaps, NODES) ? nodeNamed(store, argument).name : argument;
}

export async function runClientIp(session: Session, flags: ClientIpFlags & OutputFlags): Promise<ExitCode> {
  const image = flags.image ?? imageOf(session.hailer);
  if (!image)
    throw new SetupError("Cannot see a Hailer pod to take the image from. Name Hailer's image with --image.");
  const node = flags.node === undefined ? undefined : await chosenNode(session, flags.node);
  return interruptibly(async (signal) => {
    const temporaries = new Temporaries(session);
    const trial = new Trial(session, { image, pool: flags.pool, node, timeoutMs: flags.timeout }, signal);
    try {
      const report = clientIpReport(await trial.run(temporaries));
      if (signal.aborted) return EXIT.interrupted;
      printReport(flags.output, report, renderClientIp);
      return exitCodeFor(report.findings, flags.strict);
    } finally {
      if (signal.aborted) say('Interrupted. Deleting the Service and the pod');
      await temporaries.deleteAll();
    }
  });
}
