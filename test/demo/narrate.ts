import { styleText } from 'node:util';

/** Something that the user can put right. Shown without a stack trace. */
export class DemoProblem extends Error {}

export function heading(text: string): void {
  console.log(`\n${process.stdout.isTTY ? styleText('bold', text) : text}`);
}

export function say(text: string): void {
  console.log(text.trimEnd().replace(/^/gm, '  '));
}
