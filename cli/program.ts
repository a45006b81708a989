import { Command, CommanderError } from 'commander';
import { messageOf, SetupError } from '../shared/runtime/errors.ts';
import { VERSION } from '../shared/runtime/version.ts';
import { addCheck } from './check/command.ts';
import { EXIT, PROGRAM, withExamples } from './command.ts';
import { addConvert } from './convert/command.ts';
import { bearClosedPipes, printAside } from './output/terminal.ts';
import { red, WIDTH } from './output/text.ts';

/** Each adds its commands with `program.command()`, so that they inherit its settings. */
const COMMANDS: readonly ((program: Command) => void)[] = [addCheck, addConvert];

function printError(message: string): void {
  printAside([[red('error:'), ` ${message.replace(/^error: /, '').trim()}`]]);
}

function buildProgram(): Command {
  const program = new Command(PROGRAM.join(' '))
    .description('A load balancer for Kubernetes clusters that have no cloud one.')
    .version(VERSION, '--version', 'print the version')
    .helpOption('-h, --help', 'print this help')
    .helpCommand('help [command]', 'print the help of a command')
    .configureHelp({ helpWidth: WIDTH })
    .configureOutput({ outputError: printError })
    .exitOverride();
  for (const add of COMMANDS) add(program);
  // main.ts starts the daemons before this file is loaded. They are here to be listed.
  program.commandsGroup('Run in the cluster:');
  for (const [name, summary] of [
    ['controller', 'give addresses to Services'],
    ['speaker', 'announce addresses from one node, by ARP, NDP and BGP'],
  ] as const) {
    program
      .command(name)
      .summary(summary)
      .configureHelp({ formatHelp: () => `For its flags, run: ${program.name()} ${name} --help\n` });
  }
  return withExamples(program, {
    status: 'What is announced from where, and what is wrong',
    'explain svc/web -n shop': 'The path of a packet to one Service, or why there is none',
    'doctor --client-ip': "Test whether pods see their clients' addresses",
    'check manifests/': 'Validate configuration before it is applied',
  });
}

export async function main(args: readonly string[]): Promise<void> {
  bearClosedPipes();
  try {
    await buildProgram().parseAsync(args, { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
      return;
    }
    process.exitCode = EXIT.usage;
    if (error instanceof SetupError) printError(error.message);
    else if (process.env.HAILER_DEBUG) throw error;
    else printError(`${messageOf(error)}. This is a bug in Hailer; HAILER_DEBUG=1 shows where.`);
  }
}
