import { safe } from './text.ts';

/** One word for a POSIX shell, whatever the text holds. */
export function shellQuote(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  return `'${safe(word).replaceAll("'", `'\\''`)}'`;
}

/** A command for the user to paste. */
export function shellCommand(...words: readonly string[]): string {
  return words.map(shellQuote).join(' ');
}
