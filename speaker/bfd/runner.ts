// Gives one session machine its clock and its sockets.
import type { Notice } from '../../shared/api/report.ts';
import type { BfdProfile } from '../../shared/config/model.ts';
import type { BfdStatus, BfdTarget } from '../engines.ts';
import type { Datagram } from '../host/udp.ts';
import { type ControlPacket, encodeControl } from './codec.ts';
import { EchoRunner } from './echo-runner.ts';
import type { EchoPath } from './echo-socket.ts';
import type { Door, Listeners } from './listeners.ts';
import type { Counters } from './messages.ts';
import { refusalNotice, stateNotice } from './notices.ts';
import { type Refusal, settingsOf, whyRefuse } from './policy.ts';
import * as machine from './session.ts';
import { Transport } from './transport.ts';

export interface RunnerOptions {
  readonly target: BfdTarget;
  readonly discriminator: number;
  readonly listeners: Listeners;
  readonly onStatus: (status: BfdStatus) => void;
  /** Called once, when the sockets have been closed. */
  readonly onEnded: () => void;
}

/** How long a session may take to come up before the user is told. Both ends start at one packet a second. */
const OVERDUE_MS = 5000;
/** While not Up: how often broken sockets are opened again and the notice is reviewed. */
const REVIEW_MS = 1000;

export class Runner {
  readonly counters: Counters = {
    controlIn: 0,
    controlOut: 0,
    echoIn: 0,
    echoOut: 0,
    upEvents: 0,
    downEvents: 0,
  };
  readonly #options: RunnerOptions;
  readonly #transport: Transport;
  readonly #echo = new EchoRunner(this.counters);
  #target: BfdTarget;
  #session: machine.Session;
  #path: EchoPath | undefined;
  #refused: { readonly refusal: Refusal; readonly atMs: number } | undefined;
  #reported: BfdStatus | undefined;
  #changedAtMs = performance.now();
  #reviewAtMs = performance.now() + REVIEW_MS;
  #timer: NodeJS.Timeout | undefined;
  #timerAtMs = Number.POSITIVE_INFINITY;
  #ended = false;

  constructor(options: RunnerOptions) {
    this.#options = options;
    this.#target = options.target;
    this.#session = machine.newSession(options.discriminator, settingsOf(options.target));
    this.#transport = new Transport(options.target, options.listeners);
    this.#transport.open();
    this.#wakeBy(0);
  }

  get target(): BfdTarget {
    return this.#target;
  }

  get discriminator(): number {
    return this.#session.discriminator;
  }

  matches(datagram: Datagram, door: Door): boolean {
    return this.#transport.matches(datagram, door);
  }

  receive(packet: ControlPacket, { ttl, linkIndex, destination }: Datagram): Refusal | undefined {
    const refusal = whyRefuse(this.#target, packet, ttl);
    if (refusal !== undefined) {
      this.#refused = { refusal, atMs: performance.now() };
      return refusal;
    }
    this.#refused = undefined;
    this.counters.controlIn++;
    const { discriminator, target } = this;
    // The first link is kept while Up: a router with two ways to this node may use both.
    if (this.#session.state !== 'Up')
      this.#path = {
        linkIndex,
        local: destination,
        peer: target.peer,
        sourcePort: this.#transport.sourcePort,
        discriminator,
      };
    this.#apply(machine.onPacket(this.#session, packet, now()));
    return undefined;
  }

  setProfile(profile: BfdProfile): void {
    this.#target = { ...this.#target, profile };
    this.#apply(machine.onSettings(this.#session, settingsOf(this.#target)));
  }

  /** Says AdminDown, and ends once the peer has understood or has had its chance. */
  shutDown(): void {
    this.#apply(machine.onAdminDown(this.#session, now()));
  }

  end(): void {
    if (this.#ended) return;
    this.#ended = true;
    clearTimeout(this.#timer);
    this.#echo.close();
    this.#transport.close();
    this.#options.onEnded();
  }

  #onTimer(): void {
    this.#timerAtMs = Number.POSITIVE_INFINITY;
    // The clock first, the sockets second: wherever this thread is paused, all that had arrived by
    // `moment` has been read before anything is concluded from silence.
    const moment = now();
    this.#echo.drain();
    this.#transport.drain();
    if (this.#ended) return;
    if (this.#session.state !== 'Up' && moment.nowMs >= this.#reviewAtMs) {
      this.#reviewAtMs = moment.nowMs + REVIEW_MS;
      if (this.#transport.fault !== undefined) this.#transport.open();
    }
    const echoFailed = this.#echo.onTimer(moment);
    this.#apply((echoFailed ? machine.onEchoFailed : machine.onTimer)(this.#session, moment));
  }

  #apply({ next, send }: machine.Step): void {
    const before = this.#session.state;
    this.#session = next;
    for (const packet of send) if (this.#transport.send(encodeControl(packet))) this.counters.controlOut++;
    if (machine.hasEnded(next)) {
      this.end();
      return;
    }
    if (next.state !== before) this.#changedAtMs = performance.now();
    const lost = before === 'Up' && next.state === 'Down';
    if (lost) this.counters.downEvents++;
    if (before !== 'Up' && next.state === 'Up') this.counters.upEvents++;
    this.#echo.follow(this.#target, next, this.#path);
    this.#report(lost && next.loss?.kind !== 'peer-admin-down');
    const reviewAtMs = next.state === 'Up' ? Number.POSITIVE_INFINITY : this.#reviewAtMs;
    this.#wakeBy(Math.min(machine.deadlineMs(next), this.#echo.deadlineMs, reviewAtMs));
  }

  #report(failed: boolean): void {
    const { state } = this.#session;
    const notice = this.#notice();
    if (state === this.#reported?.state && notice?.message === this.#reported.notice?.message) return;
    this.#reported = { state, failed, notice };
    this.#options.onStatus(this.#reported);
  }

  #notice(): Notice | undefined {
    if (this.#session.state === 'AdminDown') return undefined;
    if (this.#session.state === 'Up') return this.#echo.notice(this.#target);
    if (this.#transport.fault !== undefined) return this.#transport.fault;
    const nowMs = performance.now();
    if (this.#refused !== undefined && nowMs - this.#refused.atMs < OVERDUE_MS) {
      return refusalNotice(this.#target, this.#refused.refusal);
    }
    return stateNotice(this.#target, this.#session, nowMs - this.#changedAtMs >= OVERDUE_MS);
  }

  /** A timer that is early is left alone: it finds nothing due and sets the next. */
  #wakeBy(atMs: number): void {
    if (atMs >= this.#timerAtMs) return;
    clearTimeout(this.#timer);
    this.#timerAtMs = atMs;
    const delayMs = Math.ceil(Math.max(0, atMs - performance.now()));
    this.#timer = setTimeout(() => this.#onTimer(), Math.min(delayMs, REVIEW_MS));
  }
}

function now(): machine.Now {
  return { nowMs: performance.now(), jitter: Math.random() };
}
