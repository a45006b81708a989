// How speakers keep each other informed of what they hold. Changes are told as they happen; a beat carries a
// digest of the whole, and a listener whose own differs pulls an inventory. At rest that is one small frame
// a beat, whatever the number of addresses.
import type { Mac } from '../../shared/net/mac.ts';
import type { Directory } from './directory.ts';
import type { Entry } from './ledger.ts';
import type { Neighbor } from './neighbor.ts';
import { type Claim, claimBytes, LIST_BYTES, type ListKind, paginate, type SpeakerState } from './packets.ts';
import { Pipeline } from './pipeline.ts';
import { beatIntervalMs } from './presence.ts';
import { isInUse, type Segment } from './segment.ts';
import { NEVER, type Station } from './station.ts';
import { UNKNOWN_WEIGHT } from './weight.ts';

/** News is told three times, since the next beat may be too late to stop a second claimant. */
const NEWS_DELAYS_MS = [0, 40, 160];
const NEWS_PER_TICK = 1000;
const INVENTORY_FRAMES_PER_TICK = 8;
const MAX_PARTS = 2 ** 15;
const PULL_GAP_MS = 150;
/** After it has settled, a speaker needs this long to check and resume what it held. */
const RESUME_MS = 400;
/** A starting speaker asks this many times to be reminded, not once for each peer. */
const REMINDERS = 4;

interface Channel {
  readonly news: Pipeline<Entry>;
  beatMs: number;
  greetedMs: number;
  remindersLeft: number;
}

interface Inventory {
  readonly segment: Segment;
  readonly parts: number;
  nextPart: number;
}

export class Gossip {
  readonly #station: Station;
  readonly #directory: Directory;
  readonly #channels = new WeakMap<Segment, Channel>();
  readonly #inventories = new Map<Neighbor, Inventory>();
  readonly #offers = new Map<Neighbor, Entry[]>();

  constructor(station: Station, directory: Directory) {
    this.#station = station;
    this.#directory = directory;
  }

  hasDue(byMs: number): boolean {
    if (this.#inventories.size > 0) return true;
    for (const segment of this.#directory.segments.values()) {
      if (isInUse(segment) && this.#channel(segment).news.hasDue(byMs)) return true;
    }
    return false;
  }

  /** The link has come up: what was known on it may be out of date. */
  restart(segment: Segment): void {
    this.#channels.delete(segment);
  }

  /** Tells everyone whether the address is held on this link, as it stands when the frame leaves. */
  tell(segment: Segment, entry: Entry): void {
    this.#channel(segment).news.add(entry, this.#station.nowMs);
  }

  offer(entry: Entry, to: Neighbor): void {
    const offers = this.#offers.get(to);
    if (offers === undefined) this.#offers.set(to, [entry]);
    else offers.push(entry);
  }

  tick(): void {
    const { nowMs } = this.#station;
    for (const segment of this.#directory.segments.values()) {
      if (!isInUse(segment)) continue;
      const channel = this.#channel(segment);
      this.#sendNews(segment, channel);
      if (nowMs - channel.beatMs >= beatIntervalMs(segment)) {
        channel.beatMs = nowMs;
        this.#beat(segment, undefined, this.#stateOf(segment));
      }
      const isNew = channel.greetedMs === NEVER || nowMs < segment.settledMs;
      if (isNew && nowMs - channel.greetedMs >= beatIntervalMs(segment) / 2) {
        channel.greetedMs = nowMs;
        this.#station.say(segment.name, undefined, { kind: 'hail' });
      }
    }
    for (const [{ via, link }, entries] of this.#offers) {
      if (via !== undefined) this.#sendList(via, link.mac, 'offer', entries);
    }
    this.#offers.clear();
    this.#sendInventories();
  }

  sayGoodbye(): void {
    for (const segment of this.#directory.segments.values()) {
      if (isInUse(segment)) this.#beat(segment, undefined, 'restarting');
    }
  }

  onHail(segment: Segment, from: Neighbor): void {
    this.#beat(segment, from.link.mac, this.#stateOf(segment));
  }

  onDigest(from: Neighbor, digest: number): void {
    from.awaitedDigest = digest === from.digest ? undefined : digest;
    if (from.awaitedDigest !== undefined || this.#wantsReminder(from.via)) this.pull(from);
  }

  pull(from: Neighbor): void {
    const { nowMs } = this.#station;
    const { via } = from;
    if (via === undefined || nowMs - from.pulledMs < PULL_GAP_MS) return;
    from.pulledMs = nowMs;
    const remind = this.#wantsReminder(via);
    if (remind) this.#channel(via).remindersLeft--;
    this.#station.say(via.name, from.link.mac, { kind: 'pull', remind });
  }

  onPull(segment: Segment, from: Neighbor, remind: boolean): void {
    if (remind) {
      const claimed = [...from.entries].filter(({ weight }) => weight !== UNKNOWN_WEIGHT);
      this.#sendList(segment, from.link.mac, 'reminder', claimed);
    }
    if (!this.#inventories.has(from))
      this.#inventories.set(from, { segment, parts: partsFor(segment), nextPart: 0 });
  }

  #wantsReminder(segment: Segment | undefined): boolean {
    return (
      segment !== undefined &&
      this.#stateOf(segment) === 'starting' &&
      this.#channel(segment).remindersLeft > 0
    );
  }

  #stateOf(segment: Segment): SpeakerState {
    return this.#station.nowMs < segment.settledMs + RESUME_MS ? 'starting' : 'ready';
  }

  #beat(segment: Segment, to: Mac | undefined, state: SpeakerState): void {
    this.#station.say(segment.name, to, {
      kind: 'beat',
      state,
      digest: segment.digest,
      hailed: to !== undefined,
    });
  }

  #sendNews(segment: Segment, { news }: Channel): void {
    const { nowMs } = this.#station;
    if (!news.hasDue(nowMs)) return;
    const held: Entry[] = [];
    const released: Entry[] = [];
    for (const stage of NEWS_DELAYS_MS.keys()) {
      news.advance(stage, nowMs, (entry) => {
        if (held.length + released.length >= NEWS_PER_TICK) return 'later';
        (entry.holder === segment ? held : released).push(entry);
        return 'next';
      });
    }
    this.#sendList(segment, undefined, 'release', released);
    this.#sendList(segment, undefined, 'claim', held);
  }

  /** Each frame is complete in itself and made as it leaves, so none can be stale or wait for another. */
  #sendInventories(): void {
    let frames = 0;
    for (const [to, inventory] of this.#inventories) {
      const { segment, parts } = inventory;
      while (inventory.nextPart < parts) {
        if (frames++ === INVENTORY_FRAMES_PER_TICK) return;
        const part = inventory.nextPart++;
        const entries: Entry[] = [];
        for (const entry of segment.entries) if (entry.hash % parts === part) entries.push(entry);
        const [claims = [], ...overflow] = paginate(entries);
        if (overflow.length > 0) this.#sendList(segment, to.link.mac, 'claim', entries);
        else this.#station.say(segment.name, to.link.mac, { kind: 'inventory', part, parts, claims });
      }
      this.#inventories.delete(to);
    }
  }

  #sendList(segment: Segment, to: Mac | undefined, kind: ListKind, list: readonly Claim[]): void {
    for (const claims of paginate(list)) this.#station.say(segment.name, to, { kind, claims });
  }

  #channel(segment: Segment): Channel {
    let channel = this.#channels.get(segment);
    if (channel === undefined) {
      channel = {
        news: new Pipeline(NEWS_DELAYS_MS),
        beatMs: NEVER,
        greetedMs: NEVER,
        remindersLeft: REMINDERS,
      };
      this.#channels.set(segment, channel);
    }
    return channel;
  }
}

/** The smallest power of two for which every part fits a frame. */
function partsFor({ entries }: Segment): number {
  for (let parts = 1; parts < MAX_PARTS; parts *= 2) {
    const bytes = new Uint32Array(parts);
    for (const { hash, address } of entries)
      bytes[hash % parts] = (bytes[hash % parts] ?? 0) + claimBytes(address);
    if (bytes.every((total) => total <= LIST_BYTES)) return parts;
  }
  return MAX_PARTS;
}
