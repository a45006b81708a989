import { compareText } from '../../shared/runtime/words.ts';
import { bold, cyan, type Line, red, yellow } from '../output/text.ts';
import type { Diagnostic } from './diagnostic.ts';

const COLOURS = { error: red, warning: yellow, note: cyan } as const;

/** By file and line; those without a place come last, in the order found. */
export function inReadingOrder(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  return diagnostics.toSorted(
    (a, b) =>
      Number(a.file === undefined) - Number(b.file === undefined) ||
      compareText(a.file ?? '', b.file ?? '') ||
      (a.line ?? 0) - (b.line ?? 0),
  );
}

/** One line each, as compilers print them, so that editors and CI systems can link to the place. */
export function renderDiagnostics(diagnostics: readonly Diagnostic[]): Line[] {
  return diagnostics.map(({ file, line, severity, message }) => [
    file === undefined ? '' : bold(`${file}${line === undefined ? '' : `:${line}`}: `),
    COLOURS[severity](`${severity}:`),
    ` ${message}`,
  ]);
}
