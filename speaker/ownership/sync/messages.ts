// How speakers keep each other informed of what they own. Changes are told as they happen; a beat carries a
// digest of the whole, and a listener whose own differs pulls an inventory. At rest that is one small frame
// a beat, whatever the number of addresses.
import type { Ip } from '../../../shared/net/ip.ts';
import type { Mac } from '../../../shared/net/mac.ts';
import type { Address } from '../address/address.ts';
import { beatIntervalMs } from '../liveness/heartbeats.ts';
import { isGone, isHealthy } from '../liveness/peer.ts';
import { perLink } from '../per-link.ts';
import { NEVER, SYNC } from '../timing.ts';
import { isInUse, type OwnLink, type PeerLink } from '../topology/links.ts';
import { hashOf } from '../wire/digest.ts';
import { isFirm, UNKNOWN_EPOCH } from '../wire/epoch.ts';
import {
  type BeatState,
  type Claim,
  claimBytes,
  LIST_BYTES,
  type Message,
  NO_STATUS,
  paginate,
  sameStatus,
} from '../wire/packets.ts';
import type { Sync, SyncParts } from './sync.ts';

const INVENTORY_FRAMES_PER_TICK = 8;
const MAX_PARTS = 2 ** 15;
/** A starting speaker asks this many times to be reminded, not once for each peer. */
const REMINDERS = 4;
const FRESH_LINK = { beatMs: NEVER, status: NO_STATUS, greetedMs: NEVER, remindersLeft: REMINDERS };

interface Inventory {
  readonly link: OwnLink;
  readonly parts: number;
  nextPart: number;
}

export class MessageSync implements Sync {
  readonly handsOver = true;
  readonly #parts: SyncParts;
  readonly #onKernelAnswer: (peer: PeerLink) => void;
  readonly #ofLink = perLink((_: OwnLink) => ({ ...FRESH_LINK }));
  readonly #ofPeer = perLink((_: PeerLink) => ({
    /** The digest in its last beat, while ours differs from it. */
    awaitedDigest: undefined as number | undefined,
    pulledMs: NEVER,
  }));
  readonly #inventories = new Map<PeerLink, Inventory>();
  readonly #offers = new Map<PeerLink, Claim[]>();

  /** `onKernelAnswer`: a node has answered for an address that its speaker does not own. */
  constructor(parts: SyncParts, onKernelAnswer: (peer: PeerLink) => void) {
    this.#parts = parts;
    this.#onKernelAnswer = onKernelAnswer;
  }

  get hasDue(): boolean {
    return this.#inventories.size > 0;
  }

  /** Whether its digest says that it owns something else than we think. */
  isBehind(peer: PeerLink): boolean {
    return this.#ofPeer(peer).awaitedDigest !== undefined;
  }

  onLinkUp(link: OwnLink): void {
    Object.assign(this.#ofLink(link), FRESH_LINK);
  }

  offer({ ip, epoch }: Address, to: PeerLink): void {
    const offers = this.#offers.get(to) ?? [];
    offers.push({ address: ip, epoch });
    this.#offers.set(to, offers);
  }

  onMessage(link: OwnLink, from: PeerLink, message: Exclude<Message, { kind: 'alarm' | 'vouch' }>): void {
    const { apply } = this.#parts;
    switch (message.kind) {
      case 'beat':
        if (message.state === 'ready') this.#onDigest(from, message.digest);
        break;
      case 'hail':
        this.#beat(link, from.info.mac, this.#stateOf(link));
        break;
      case 'pull':
        this.#onPull(link, from, message.remind);
        break;
      case 'inventory':
        this.#onInventory(from, message);
        break;
      case 'reminder':
        for (const { address, epoch } of message.claims) apply(address, { kind: 'reminder', link, epoch });
        break;
      default:
        for (const { address, epoch } of message.claims) apply(address, { kind: message.kind, from, epoch });
    }
    const record = this.#ofPeer(from);
    if (record.awaitedDigest === this.#parts.addresses.digestOf(from)) record.awaitedDigest = undefined;
  }

  onStatement(from: PeerLink, _: OwnLink, kind: 'announce' | 'answer', { ip, state, epoch }: Address): void {
    const peer = this.#parts.peers.of(from);
    if (kind === 'answer') {
      if (!state.owner?.own) return;
      // Without its speaker it will not stop, so the clients that it has drawn are called back.
      const isUnattended = peer.speaker.kind === 'silent' && !isGone(peer);
      if (isUnattended) this.#parts.apply(ip, { kind: 'challenged' });
      // One that does not know this node sends it no inventory, and would never hear of its claim again.
      else if (this.isBehind(from)) this.#parts.apply(ip, { kind: 'contradicted' });
      if (isUnattended || (isHealthy(peer) && !this.isBehind(from))) this.#onKernelAnswer(from);
    } else if (state.owner?.node !== from.node) {
      // Its message says more, and is either on its way or to be had by asking.
      this.#pull(from);
      // One that was cut off has only provisional claims. If it was we who were, the address is rightly its.
      if (peer.kernel.kind === 'dead' && isFirm(epoch)) this.#parts.apply(ip, { kind: 'challenged' });
    }
  }

  /** When all fall silent it may be the network's doing, and then they take this speaker for dead too. */
  onChange(peer: PeerLink, changed: 'kernel' | 'speaker'): void {
    const { peers } = this.#parts;
    const { kernel, speaker } = peers.of(peer);
    if (changed !== 'speaker' || speaker.kind !== 'silent' || speaker.farewell === 'beat') return;
    // With its kernel silent too, this node may be deaf, and would only draw clients from its successor.
    if (kernel.kind !== 'alive' && kernel.kind !== 'unknown') return;
    if (![...(peer.via?.peers ?? [])].some((other) => isHealthy(peers.of(other)))) this.#showLife(peer.via);
  }

  /** Its speaker runs, behind a new filter or with messages that we cannot read. */
  onBlocked(peer: PeerLink): void {
    this.#parts.peers.apply(peer, { kind: 'messages', arrive: false });
    this.#ofPeer(peer).awaitedDigest = undefined;
    this.#showLife(peer.via);
  }

  addressToAsk(): undefined {
    return undefined;
  }

  tick(): void {
    const { context, topology } = this.#parts;
    const { nowMs } = context;
    for (const link of topology.links.values()) {
      if (!isInUse(link)) continue;
      const record = this.#ofLink(link);
      const status = this.#parts.statusOf(link);
      if (nowMs - record.beatMs >= beatIntervalMs(link) || !sameStatus(status, record.status)) {
        record.beatMs = nowMs;
        record.status = status;
        this.#beat(link, undefined, this.#stateOf(link));
      }
      const isNew = record.greetedMs === NEVER || nowMs < link.listening.untilMs;
      if (isNew && nowMs - record.greetedMs >= beatIntervalMs(link) / 2) {
        record.greetedMs = nowMs;
        context.say(link.name, undefined, { kind: 'hail' });
      }
    }
    for (const [{ via, info }, offers] of this.#offers)
      if (via) context.sayList(via.name, info.mac, 'offer', offers);
    this.#offers.clear();
    this.#sendInventories();
  }

  sayRestarting(): void {
    for (const link of this.#parts.topology.links.values())
      if (isInUse(link)) this.#beat(link, undefined, 'restarting');
  }

  #onDigest(from: PeerLink, digest: number): void {
    const isBehind = digest !== this.#parts.addresses.digestOf(from);
    this.#ofPeer(from).awaitedDigest = isBehind ? digest : undefined;
    if (isBehind || (from.via && this.#wantsReminder(from.via))) this.#pull(from);
  }

  #pull(from: PeerLink): void {
    const { context } = this.#parts;
    const { via } = from;
    const record = this.#ofPeer(from);
    if (via === undefined || context.nowMs - record.pulledMs < SYNC.pullMs) return;
    record.pulledMs = context.nowMs;
    const remind = this.#wantsReminder(via);
    if (remind) this.#ofLink(via).remindersLeft--;
    context.say(via.name, from.info.mac, { kind: 'pull', remind });
  }

  #onPull(link: OwnLink, from: PeerLink, remind: boolean): void {
    const { context, addresses } = this.#parts;
    if (remind) {
      const claimed = claimsOf(addresses.ownedBy(from), ({ epoch }) => epoch !== UNKNOWN_EPOCH);
      context.sayList(link.name, from.info.mac, 'reminder', claimed);
    }
    if (!this.#inventories.has(from))
      this.#inventories.set(from, { link, parts: partsFor(addresses.ownedBy(link)), nextPart: 0 });
  }

  #onInventory(from: PeerLink, { part, parts, claims }: Extract<Message, { kind: 'inventory' }>): void {
    const { addresses, peers, apply } = this.#parts;
    for (const { address, epoch } of claims) apply(address, { kind: 'claim', from, epoch });
    // A speaker that is starting has yet to resume what it owned.
    if (peers.of(from).speaker.kind === 'starting') return;
    const listed = new Set(claims.map(({ address }) => address));
    for (const { ip, hash } of addresses.ownedBy(from).values())
      if (hash % parts === part && !listed.has(ip)) apply(ip, { kind: 'not-owned', from });
  }

  /** Each frame is complete in itself and made as it leaves, so none can be stale or wait for another. */
  #sendInventories(): void {
    const { context, addresses } = this.#parts;
    let frames = 0;
    for (const [to, inventory] of this.#inventories) {
      const { link, parts } = inventory;
      while (inventory.nextPart < parts) {
        if (frames++ === INVENTORY_FRAMES_PER_TICK) return;
        const part = inventory.nextPart++;
        const claims = claimsOf(addresses.ownedBy(link), ({ hash }) => hash % parts === part);
        if (paginate(claims).length > 1) context.sayList(link.name, to.info.mac, 'claim', claims);
        else context.say(link.name, to.info.mac, { kind: 'inventory', part, parts, claims });
      }
      this.#inventories.delete(to);
    }
  }

  #wantsReminder(link: OwnLink): boolean {
    return this.#stateOf(link) === 'starting' && this.#ofLink(link).remindersLeft > 0;
  }

  #stateOf(link: OwnLink): BeatState {
    return this.#parts.context.nowMs < link.listening.untilMs + SYNC.resumeMs ? 'starting' : 'ready';
  }

  #beat(link: OwnLink, to: Mac | undefined, state: BeatState): void {
    const { context, addresses } = this.#parts;
    context.say(link.name, to, {
      kind: 'beat',
      state,
      digest: addresses.digestOf(link),
      hailed: to !== undefined,
      status: this.#parts.statusOf(link),
      nameHash: hashOf(context.node),
    });
  }

  /** No kernel announces by itself, so one announcement proves that this speaker runs. */
  #showLife(link: OwnLink | undefined): void {
    const [ip] = link ? this.#parts.addresses.ownedBy(link).keys() : [];
    if (ip !== undefined) this.#parts.apply(ip, { kind: 'challenged' });
  }
}

function claimsOf(addresses: ReadonlyMap<Ip, Address>, wanted: (address: Address) => boolean): Claim[] {
  const claims: Claim[] = [];
  for (const address of addresses.values())
    if (wanted(address)) claims.push({ address: address.ip, epoch: address.epoch });
  return claims;
}

/** The smallest power of two for which every part fits a frame. */
function partsFor(addresses: ReadonlyMap<Ip, Address>): number {
  for (let parts = 1; parts < MAX_PARTS; parts *= 2) {
    const bytes = new Uint32Array(parts);
    for (const { hash, ip } of addresses.values())
      bytes[hash % parts] = (bytes[hash % parts] ?? 0) + claimBytes(ip);
    if (bytes.every((total) => total <= LIST_BYTES)) return parts;
  }
  return MAX_PARTS;
}
