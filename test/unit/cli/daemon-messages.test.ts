// Findings part a daemon's message at its first instruction, which they know by its first word.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { causeAndFix } from '../../../cli/diagnosis/finding.ts';

const FOLDERS = ['controller', 'speaker', 'shared/config', 'shared/plan'];
/** Their sentences are help texts, or for programmers. */
const WITHOUT_MESSAGES = /(metrics|flags|main|worker-end)\.ts$/;

const COMMENT = /\/\*.*?\*\/|(?<=^|\s)\/\/[^\n]*/gs;
/** The first word of each sentence in a string that ends as a sentence does. */
const OPENER = /(?:[.?}] |['"`] ?)([A-Z][a-z]*)(?=,? .*[.?]['"`])/g;

/** No imperative is a plural or a participle. */
const INFLECTED = /([^s]s|[^e]ed|.{3}ing)$/;
const STATEMENT_WORDS = (
  'A All An Another Both Each Every Hailer It Its No Node Nobody None Nothing One Only Pool Service That The Their ' +
  'There These They This Those'
).split(' ');

test('every sentence of the daemons is known to be an instruction or a statement', () => {
  const openers = FOLDERS.flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`),
  )
    .filter((file) => file.endsWith('.ts') && !WITHOUT_MESSAGES.test(file))
    .flatMap((file) =>
      [...readFileSync(file, 'utf8').replace(COMMENT, '').matchAll(OPENER)].map(([, word]) => ({
        file,
        word,
      })),
    );
  expect(openers.map(({ word }) => word)).toEqual(expect.arrayContaining(['Remove', 'Nothing']));
  const unknown = openers.filter(
    ({ word }) =>
      causeAndFix(`It is broken. ${word} it.`, '').fix === '' &&
      !STATEMENT_WORDS.includes(word) &&
      !INFLECTED.test(word),
  );
  expect(unknown, 'Add each word to INSTRUCTION_WORDS or to STATEMENT_WORDS').toEqual([]);
});

test('a quoted value is not taken for an instruction', () => {
  expect(causeAndFix('Pool "a. Delete \\"b. Run it" is unknown. Create it. Use "c".', '')).toEqual({
    message: 'Pool "a. Delete \\"b. Run it" is unknown.',
    fix: 'Create it. Use "c".',
  });
});
