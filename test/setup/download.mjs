import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, createWriteStream, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { SetupProblem } from './shell.mjs';

async function get(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(30 * 60_000) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response;
}

/** Reads a lone SHA-256, or the file's line in the output of sha256sum. */
function checksumOf(fileName, listing) {
  const lines = listing.trim().split('\n');
  for (const [checksum, name = fileName] of lines.map((line) => line.trim().split(/\s+\*?/)))
    if (name === fileName && /^[0-9a-f]{64}$/.test(checksum)) return checksum;
  throw new Error(`no checksum is published for ${fileName}`);
}

/** Installs a program, or the `member` of a .tar.gz, at `target`. Nothing gets there unless its checksum is right. */
export async function download({ url, checksumUrl, member }, target) {
  mkdirSync(dirname(target), { recursive: true });
  const scratch = mkdtempSync(join(dirname(target), '.download-'));
  try {
    const expected = checksumOf(basename(url), await (await get(checksumUrl)).text());
    const hash = createHash('sha256');
    const file = join(scratch, 'download');
    async function* hashing(chunks) {
      for await (const chunk of chunks) {
        hash.update(chunk);
        yield chunk;
      }
    }
    await pipeline((await get(url)).body, hashing, createWriteStream(file));
    const actual = hash.digest('hex');
    if (actual !== expected) throw new Error(`its SHA-256 is ${actual}, but ${expected} is published`);
    if (member)
      execFileSync('tar', ['--no-same-owner', '-xzf', file, '-C', scratch, member], { stdio: 'pipe' });
    const program = member ? join(scratch, member) : file;
    chmodSync(program, 0o755);
    renameSync(program, target);
  } catch (error) {
    const cause = error.cause?.message ?? error.message;
    throw new SetupProblem(
      `Could not install ${url}: ${cause}. Try again, or put ${basename(target)} on PATH.`,
    );
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
