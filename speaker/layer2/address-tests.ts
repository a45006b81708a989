// Tests in classic BPF for whether an address is among many. They look at its last 32 bits, and may pass too many.
import { type Family, type Ip, ipToBytes } from '../../shared/net/ip.ts';
import * as bpf from '../host/bpf.ts';

/** For each family. A conditional jump reaches 255 instructions, and a range takes two. */
const MAX_RANGES = 48;
const BLOCK_SIZE = 256;
const WORD_BITS = 32;

type Range = readonly [first: number, last: number];

export function lastWordOf(address: Ip): number {
  const bytes = ipToBytes(address);
  return bytes.readUInt32BE(bytes.length - 4);
}

/** The blocks of 256 in which our addresses lie. They seldom change. */
export class AddressBlocks {
  readonly #counts: Readonly<Record<Family, Map<number, number>>> = { 4: new Map(), 6: new Map() };

  /** Returns whether the filter has to change. */
  count(family: Family, lastWord: number, change: 1 | -1): boolean {
    const block = Math.floor(lastWord / BLOCK_SIZE);
    const counts = this.#counts[family];
    const before = counts.get(block) ?? 0;
    if (before + change > 0) counts.set(block, before + change);
    else counts.delete(block);
    return before === 0 || before + change === 0;
  }

  /** Ascending. Where there would be too many, the narrowest gaps are closed. */
  ranges(family: Family): Range[] {
    const blocks = [...this.#counts[family].keys()].sort((a, b) => a - b);
    const starts = blocks
      .map((block, index) => ({ index, gap: block - (blocks[index - 1] ?? Number.NEGATIVE_INFINITY) }))
      .filter(({ gap }) => gap > 1)
      .sort((a, b) => b.gap - a.gap)
      .slice(0, MAX_RANGES)
      .map(({ index }) => index)
      .sort((a, b) => a - b);
    return starts.map((start, place) => [
      (blocks[start] ?? 0) * BLOCK_SIZE,
      ((blocks[(starts[place + 1] ?? blocks.length) - 1] ?? 0) + 1) * BLOCK_SIZE - 1,
    ]);
  }
}

/** Goes on if the loaded word lies in one of the ranges. `name` keeps its label apart from others. */
export function requireRange(name: string, ranges: readonly Range[], otherwise: string): bpf.Filter {
  const steps = ranges.flatMap(([first, last]) => [
    bpf.jumpIfBelow(first, otherwise),
    last === 0xffff_ffff ? bpf.jump(name) : bpf.jumpIfBelow(last + 1, name),
  ]);
  return [...steps, bpf.jump(otherwise), bpf.label(name)];
}

/**
 * Accepts the frame if the loaded word equals one of `lastWords` modulo `size`, a power of two. Otherwise goes
 * on. Classic BPF has no arrays, so each word of the bitmap is an operand.
 */
export function acceptIfAmong(name: string, lastWords: readonly number[], size: number): bpf.Filter {
  const bitmap = new Uint32Array(size / WORD_BITS);
  for (const word of lastWords) {
    const index = Math.floor((word % size) / WORD_BITS);
    bitmap[index] = (bitmap[index] ?? 0) | (1 << (word % WORD_BITS));
  }
  const lookUp = (bits: number, index: number): bpf.Filter => [
    bpf.jumpUnlessEqual(index, `${name} after ${index}`),
    bpf.load(bits),
    bpf.jump(`${name} found`),
    bpf.label(`${name} after ${index}`),
  ];
  return [
    bpf.store,
    bpf.mask(WORD_BITS - 1),
    bpf.copyToIndex,
    bpf.recall,
    bpf.mask(size - 1),
    bpf.shiftRight(Math.log2(WORD_BITS)),
    ...[...bitmap].flatMap((bits, index) => (bits === 0 ? [] : lookUp(bits, index))),
    bpf.load(0),
    bpf.label(`${name} found`),
    bpf.shiftRightByIndex,
    bpf.jumpIfAnySet(1, bpf.ACCEPT),
  ];
}
