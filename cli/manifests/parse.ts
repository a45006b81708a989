import { Composer, LineCounter, Parser, type YAMLError } from 'yaml';
import { type Diagnostic, errorAt, type Located, type Place } from './diagnostic.ts';
import type { TextFile } from './files.ts';
import { asKubectlReads, type ReadScalar } from './scalars.ts';
import { TOO_DEEP, TreeError, TreeReader } from './tree.ts';

export interface Parsed {
  readonly documents: readonly Located[];
  readonly diagnostics: readonly Diagnostic[];
}

const MAX_SYNTAX_ERRORS = 20;

/** kubectl takes JSON objects one after another, as `jq` prints them. YAML does not, so each is parsed alone. */
function separateJsonObjects(text: string): string[] {
  if (!/^\s*\{\s*"/.test(text)) return [text];
  const pieces: string[] = [];
  let [depth, start, inString] = [0, 0, false];
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (inString && character === '\\') index++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === '{') {
      if (depth++ > 0 || !text.slice(start, index).trimEnd().endsWith('}')) continue;
      pieces.push(text.slice(start, index));
      start = index;
    } else if (character === '}') depth--;
  }
  return [...pieces, text.slice(start)];
}

function lineCounterFor(text: string): LineCounter {
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  return lines;
}

/** The parser's own words describe the symptom. These are the usual causes. */
function likelyCause(line: string): string | undefined {
  if (/\{\{.*\}\}/.test(line))
    return 'This looks like a template: check its output, as in `helm template . | hailer check -`.';
  if (/^(<{7}|={7}|>{7})/.test(line)) return 'This is a merge conflict marker: finish the merge.';
  if (line.startsWith('```')) return 'This is a Markdown fence: remove it.';
  if (/^\s*\/\//.test(line)) return 'JSON has no comments, and those of YAML start with "#".';
  if (/^ *\t/.test(line)) return 'Indent with spaces, not tabs.';
  if (/[\u00a0\u2000-\u200b\u202f\u3000]/.test(line))
    return 'The line has a no-break or invisible space: retype it.';
  if (/[\u201c\u201d\u2018\u2019]/.test(line)) return 'The line has curly quotes: use straight ones.';
  return undefined;
}

function describeSyntaxError({ code, message }: YAMLError): [reason: string, message: string] {
  if (code === 'RESOURCE_EXHAUSTION') return ['LimitExceeded', TOO_DEEP];
  // Some messages end in the offending text, which may be a password.
  return ['InvalidYAML', `This is not valid YAML or JSON: ${message.replace(/: .*/s, '').slice(0, 200)}.`];
}

/** Every non-empty document. One with a syntax error is reported and left out, and the others are kept. */
export function parseDocuments({ name, text }: TextFile, readScalar: ReadScalar = asKubectlReads): Parsed {
  const lines = lineCounterFor(text);
  const reader = new TreeReader(readScalar);
  const documents: Located[] = [];
  const diagnostics: Diagnostic[] = [];
  const placeAt = (offset: number): Place => ({ file: name, line: lines.linePos(offset).line });
  const refuse = (offset: number, reason: string, message: string): void => {
    const { line } = lines.linePos(offset);
    const written = text.slice(lines.lineStarts[line - 1], lines.lineStarts[line]).slice(0, 1000);
    const cause = reason === 'InvalidYAML' ? likelyCause(written) : undefined;
    diagnostics.push(errorAt(placeAt(offset), reason, cause === undefined ? message : `${message} ${cause}`));
  };

  let nextBase = 0;
  for (const piece of separateJsonObjects(text)) {
    const base = nextBase;
    nextBase += piece.length;
    const composer = new Composer({
      schema: 'failsafe',
      resolveKnownTags: false,
      uniqueKeys: false,
      prettyErrors: false,
    });
    for (const { contents, errors } of composer.compose(new Parser().parse(piece))) {
      // kubectl takes a comment that follows a quote or a bracket without a space.
      const syntaxError = errors.find(({ message }) => !message.startsWith('Comments must be separated'));
      try {
        if (syntaxError !== undefined) {
          refuse(base + syntaxError.pos[0], ...describeSyntaxError(syntaxError));
        } else {
          const { value, repeatedKeys } = reader.read(contents);
          const start = contents?.range[0] ?? 0;
          const placeOf: Located['placeOf'] = (path) =>
            placeAt(base + (reader.offsetOf(value, path) ?? start));
          if (value !== null) documents.push({ value, repeatedKeys, placeOf });
        }
      } catch (error) {
        if (!(error instanceof TreeError)) throw error;
        refuse(base + error.offset, error.reason, error.message);
      }
      const exhausted =
        diagnostics.length >= MAX_SYNTAX_ERRORS || diagnostics.at(-1)?.reason === 'LimitExceeded';
      if (exhausted) return { documents, diagnostics };
    }
  }
  return { documents, diagnostics };
}
