// From a YAML syntax tree to plain values, remembering where each was written.
import { isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap, type YAMLSeq } from 'yaml';
import { isRecord } from '../../shared/config/accepted.ts';
import { type Path, quote } from '../../shared/config/problem.ts';
import type { ReadScalar } from './scalars.ts';

export const MAX_DEPTH = 100;
const MAX_ALIASED_VALUES = 100_000;

export const TOO_DEEP = `Values are nested deeper than the limit of ${MAX_DEPTH}.`;

export class TreeError extends Error {
  readonly reason: string;
  readonly offset: number;

  constructor(reason: string, offset: number, message: string) {
    super(message);
    this.reason = reason;
    this.offset = offset;
  }
}

/** Reads the documents of one file, which share the allowance for aliases. */
export class TreeReader {
  private readonly readScalar: ReadScalar;
  private readonly offsets = new WeakMap<object, Map<string | number, number>>();
  private readonly anchors = new Map<string, { value: unknown; size: number; depth: number }>();
  private repeatedKeys: Path[] = [];
  /** Values so far, as if every alias were written out. */
  private size = 0;
  private aliasedSize = 0;
  /** The deepest level reached inside the node that is being read, aliases included. */
  private deepest = 0;

  constructor(readScalar: ReadScalar) {
    this.readScalar = readScalar;
  }

  read(root: ParsedNode | null): { value: unknown; repeatedKeys: Path[] } {
    this.anchors.clear();
    this.repeatedKeys = [];
    return { value: this.readNode(root, []), repeatedKeys: this.repeatedKeys };
  }

  /** The offset of the deepest step of `path` that was written. */
  offsetOf(root: unknown, path: Path): number | undefined {
    let offset: number | undefined;
    let value = root;
    for (const step of path) {
      if (typeof value !== 'object' || value === null) break;
      offset = this.offsets.get(value)?.get(step) ?? offset;
      value = (value as Record<string | number, unknown>)[step];
    }
    return offset;
  }

  private readNode(node: ParsedNode | null, path: Path): unknown {
    if (node === null) return null;
    if (isAlias(node)) return this.readAlias(node, node.source, path);
    const before = { size: this.size++, deepest: this.deepest };
    this.deepest = 0;
    this.reach(node, path.length);
    let value: unknown;
    if (isScalar(node)) value = this.readLeaf(node);
    else value = isMap(node) ? this.readMap(node, path) : this.readList(node, path);
    if (node.anchor !== undefined) {
      this.anchors.set(node.anchor, {
        value,
        size: this.size - before.size,
        depth: this.deepest - path.length,
      });
    }
    this.reach(node, before.deepest);
    return value;
  }

  private reach(node: ParsedNode, depth: number): void {
    this.deepest = Math.max(this.deepest, depth);
    if (depth > MAX_DEPTH) throw new TreeError('LimitExceeded', node.range[0], TOO_DEEP);
  }

  private readAlias(node: ParsedNode, name: string, path: Path): unknown {
    const anchored = this.anchors.get(name);
    if (anchored === undefined) {
      const message = `The alias ${quote(`*${name}`)} has no finished anchor before it in this document. Define the anchor first.`;
      throw new TreeError('InvalidYAML', node.range[0], message);
    }
    this.reach(node, path.length + anchored.depth);
    this.size += anchored.size;
    this.aliasedSize += anchored.size;
    if (this.aliasedSize > MAX_ALIASED_VALUES) {
      const message = `Aliases expand to more than the limit of ${MAX_ALIASED_VALUES} values. Use fewer.`;
      throw new TreeError('LimitExceeded', node.range[0], message);
    }
    return anchored.value;
  }

  private readLeaf({ source, type, tag }: Scalar.Parsed): unknown {
    // Long text counts as several values, or a few aliases could stand for gigabytes.
    this.size += Math.floor(source.length / 100);
    const isText = tag === undefined ? type !== 'PLAIN' : !/:(int|float|bool|null)$/.test(tag);
    return isText ? source : this.readScalar(source);
  }

  private readList({ items }: YAMLSeq.Parsed, path: Path): unknown[] {
    const list = items.map((item, index) => this.readNode(item, [...path, index]));
    this.offsets.set(list, new Map(items.map((item, index) => [index, item.range[0]])));
    return list;
  }

  private readMap({ items }: YAMLMap.Parsed, path: Path): Record<string, unknown> {
    const values = new Map<string, unknown>();
    const offsets = new Map<string | number, number>();
    const written = new Set<string>();
    for (const pair of items) {
      const key = this.readKey(pair.key, path);
      const value = this.readNode(pair.value, [...path, key]);
      if (key === '<<' && isScalar(pair.key) && pair.key.type === 'PLAIN') {
        // As in kubectl, a merge overrides the keys above it, and the first of several sources wins.
        for (const source of [value].flat().reverse()) {
          if (!isRecord(source))
            throw new TreeError('InvalidYAML', pair.key.range[0], '"<<" can merge only mappings.');
          for (const [name, merged] of Object.entries(source)) values.set(name, merged);
          for (const [name, offset] of this.offsets.get(source) ?? []) offsets.set(name, offset);
        }
        continue;
      }
      if (written.has(key)) this.repeatedKeys.push([...path, key]);
      written.add(key);
      values.set(key, value);
      offsets.set(key, pair.key.range[0]);
    }
    const record = Object.fromEntries(values);
    this.offsets.set(record, offsets);
    return record;
  }

  private readKey(node: ParsedNode, path: Path): string {
    const key = this.readNode(node, [...path, '']);
    if (typeof key !== 'object' || key === null) return String(key);
    throw new TreeError('InvalidYAML', node.range[0], 'A key must be text, not a list or a mapping.');
  }
}
