import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { cacheFolder, repoRoot, toolPath } from '../setup/paths.mjs';

// No registry is needed: the base image is made from Debian's packages and a local Node 24.

export const IMAGE = 'localhost/hailer';
export const PAUSE_IMAGE = 'localhost/pause:lab';
const BASE_IMAGE = 'localhost/hailer-base:node24';
const CACHE = join(cacheFolder(), 'image');

export async function run(command: string, args: readonly string[], cwd = repoRoot): Promise<string> {
  const options = { cwd, env: { ...process.env, PATH: toolPath() }, maxBuffer: 2 ** 26 };
  return (await promisify(execFile)(command, args, options)).stdout.trim();
}

export async function pathOf(program: string): Promise<string> {
  return realpathSync(await run('sh', ['-c', `command -v ${program}`]));
}

/** Builds images from the Dockerfile. All but the base image and npm's downloads stays in `folder`. */
export class Builder {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  async prepare(): Promise<void> {
    mkdirSync(CACHE, { recursive: true });
    await Promise.all([this.#makeBase(), this.#fillNpmCache(), this.#makePause()]);
  }

  async build(tag: string, extraArgs: readonly string[] = []): Promise<void> {
    const npmrc = join(this.#folder, 'npmrc');
    writeFileSync(npmrc, `offline=true\nregistry=${await run('npm', ['config', 'get', 'registry'])}\n`);
    await this.#buildah(
      'bud',
      ...['--isolation=chroot', '--pull-never', `--build-arg=BASE=${BASE_IMAGE}`, `--tag=${tag}`],
      ...[`--volume=${CACHE}/npm:/root/.npm`, `--volume=${npmrc}:/root/.npmrc:ro`],
      ...extraArgs,
      repoRoot,
    );
  }

  /** Returns the archive's path. */
  async save(image: string): Promise<string> {
    const archive = join(this.#folder, `${image.replace(/\W/g, '-')}.tar`);
    await this.#buildah('push', '--quiet', image, `docker-archive:${archive}:${image}`);
    return archive;
  }

  /** Runs a shell command in an image, as the image's user. */
  async shell(image: string, command: string): Promise<string> {
    const container = await this.#buildah('from', '--pull-never', image);
    try {
      return await this.#buildah('run', '--isolation=chroot', container, '--', 'sh', '-c', command);
    } finally {
      await this.#buildah('rm', container);
    }
  }

  /** Storage is mounted in a namespace of its own, so that no mount outlives a run. */
  #buildah(...args: readonly string[]): Promise<string> {
    const storage = [`--root=${this.#folder}/storage`, `--runroot=${this.#folder}/run`];
    return run('unshare', ['--mount', 'buildah', '--storage-driver=overlay', ...storage, ...args]);
  }

  async #fromScratch(image: string, sources: readonly string[], config: readonly string[]): Promise<void> {
    const container = await this.#buildah('from', 'scratch');
    for (const source of sources) await this.#buildah('add', container, source, '/');
    await this.#buildah('config', ...config, container);
    await this.#buildah('commit', '--rm', '--quiet', container, image);
  }

  async #makePause(): Promise<void> {
    await this.#fromScratch(PAUSE_IMAGE, [await pathOf('catatonit')], ['--entrypoint=["/catatonit","-P"]']);
  }

  async #makeBase(): Promise<void> {
    const archive = join(CACHE, 'base.tar');
    if (!existsSync(archive)) {
      const root = join(this.#folder, 'base');
      await run('unshare', [
        ...['--mount', 'mmdebstrap', '--variant=essential', '--include=libcap2-bin,libstdc++6'],
        ...[
          '--dpkgopt=path-exclude=/usr/share/{doc,locale,man}/*',
          '--aptopt=Acquire::Check-Valid-Until "false"',
        ],
        ...['--aptopt=Acquire::Check-Date "false"', 'bookworm', root],
      ]);
      await addNode(root);
      await run('tar', ['--create', `--file=${archive}.part`, '--directory', root, '.']);
      await run('mv', [`${archive}.part`, archive]);
    }
    await this.#fromScratch(
      BASE_IMAGE,
      [archive],
      ['--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin'],
    );
  }

  async #fillNpmCache(): Promise<void> {
    const lockHash = createHash('sha256').update(readFileSync(`${repoRoot}/package-lock.json`));
    const marker = join(CACHE, 'npm', `filled-${lockHash.digest('hex')}`);
    if (existsSync(marker)) return;
    const project = join(this.#folder, 'project');
    for (const file of ['package.json', 'package-lock.json'])
      cpSync(join(repoRoot, file), join(project, file));
    for (const selection of [[], ['--omit=dev', '--cpu=arm64'], ['--omit=dev', '--cpu=x64']])
      await run(
        'npm',
        ['ci', '--ignore-scripts', '--no-audit', `--cache=${CACHE}/npm`, ...selection],
        project,
      );
    rmSync(project, { recursive: true });
    writeFileSync(marker, '');
  }
}

async function node24(): Promise<string> {
  if (process.versions.node.startsWith('24.')) return process.execPath;
  const prefix = join(cacheFolder(), 'node24');
  if (!existsSync(`${prefix}/bin/node`))
    await run('micromamba', [
      'create',
      '-qy',
      '-p',
      prefix,
      '--override-channels',
      '-c',
      'conda-forge',
      'nodejs=24',
    ]).catch((cause) => {
      throw new Error('The base image needs Node 24. Run the test on it, or install micromamba.', { cause });
    });
  return `${prefix}/bin/node`;
}

/** Lays Node 24 out as the official image does, with any libraries that came with it. */
async function addNode(root: string): Promise<void> {
  const node = await node24();
  const prefix = dirname(dirname(node));
  const local = join(root, 'usr/local');
  cpSync(node, `${local}/bin/node`);
  cpSync(`${prefix}/lib/node_modules/npm`, `${local}/lib/node_modules/npm`, { recursive: true });
  await run('ln', ['-s', '../lib/node_modules/npm/bin/npm-cli.js', `${local}/bin/npm`]);
  for (const [, name, path = ''] of (await run('ldd', [node])).matchAll(/(\S+) => (\S+)/g))
    if (prefix !== '/usr' && path.startsWith(prefix)) cpSync(realpathSync(path), `${local}/lib/${name}`);
  await run('ldconfig', ['-r', root]);
  // A Node from conda looks for OpenSSL's settings under its old prefix. They may be missing, but not forbidden.
  chmodSync(join(root, 'root'), 0o755);
}
