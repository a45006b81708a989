import type { Command } from 'commander';
import { type ClusterFlags, withClusterFlags, withSession } from '../cluster.ts';
import { exitCodeFor, type OutputFlags, outputOption, strictOption, withExamples } from '../command.ts';
import { assess } from '../diagnosis/situation.ts';
import { gatherFacts } from '../facts/gather.ts';
import { printReport } from '../output/terminal.ts';
import { renderStatus } from './render.ts';
import { statusReport } from './report.ts';

export function addStatus(program: Command): void {
  const command = program
    .command('status')
    .summary('show pools, Services, speakers and sessions')
    .description(
      'Show problems, then pools and their use, where each Service is announced, speakers, and BGP and BFD sessions.',
    );
  withClusterFlags(command, {
    namespace: "show only this namespace's Services",
    allNamespaces: 'show the Services of all namespaces (the default)',
  })
    .addOption(outputOption())
    .addOption(strictOption())
    .action(async (flags: ClusterFlags & OutputFlags) => {
      const situation = assess(await withSession(flags, gatherFacts));
      const report = statusReport(situation, flags.allNamespaces ? undefined : flags.namespace);
      printReport(flags.output, report, renderStatus);
      process.exitCode = exitCodeFor(report.findings, flags.strict);
    });
  withExamples(command, {
    status: 'The whole cluster',
    "status -o json | jq '.services[] | select(.served | not)'": 'The Services that are not served',
  });
}
