import { formatJson } from './terminal.ts';
import { safe } from './text.ts';

/** Leaves room for the indent under which commands are shown. */
const COMMAND_WIDTH = 84;
/** Leaves room for a short command before it. */
const JSON_WIDTH = 74;

/** One word for a POSIX shell, whatever the text holds. */
function shellQuote(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  return `'${safe(word).replaceAll("'", `'\\''`)}'`;
}

/** Fills lines with pieces that a space joins. */
function fill(pieces: readonly string[], width = COMMAND_WIDTH): string[] {
  const lines: string[] = [];
  for (const piece of pieces) {
    const last = lines.at(-1);
    if (last === undefined || last.length + piece.length >= width) lines.push(piece);
    else lines[lines.length - 1] = `${last} ${piece}`;
  }
  return lines;
}

/** A command for the user to paste. A long one is continued over several lines. */
export function shellCommand(...words: readonly string[]): string {
  return fill(words.map(shellQuote)).join(' \\\n  ');
}

/** Adds a word that is already quoted. */
export function shellAppend(command: string, word: string): string {
  return fill([command, word]).join(' \\\n  ');
}

/** A value as one word of JSON, broken into lines between its members. */
export function shellJson(value: object): string {
  const members = formatJson(value).split(/(?<=,)\n */);
  const lines = fill(
    members.map((member) => member.replace(/\n */g, '')),
    JSON_WIDTH,
  );
  return `'${lines.join('\n  ').replaceAll("'", `'\\''`)}'`;
}
