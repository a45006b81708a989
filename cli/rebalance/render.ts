import { counted, listInWords } from '../../shared/runtime/words.ts';
import { MARKS } from '../diagnosis/render.ts';
import type { Ending } from '../follow.ts';
import { table } from '../output/table.ts';
import { green, hanging, type Line, paragraphs, red, section, WIDTH } from '../output/text.ts';
import type { Load, Move } from './plan.ts';

export interface RebalanceReport {
  readonly ending: Ending | 'dry-run';
  readonly moves: readonly (Move & { readonly done: boolean })[];
  /** As planned. */
  readonly loads: readonly Load[];
}

function conclusion({ ending, moves, loads }: RebalanceReport): Line[] {
  const all = counted(moves.length, 'move');
  if (loads.length === 0)
    return hanging(MARKS.ok, 'No address is announced in layer 2, so there is nothing to move.');
  if (moves.length === 0)
    return hanging(MARKS.ok, 'The addresses are as evenly spread as their candidates allow.');
  if (ending === 'dry-run')
    return hanging(
      MARKS.ok,
      `${all} would even the load. A move breaks its address's open connections. Nothing was changed.`,
    );
  if (ending === 'done') return hanging(MARKS.ok, `Rebalanced with ${all}.`);
  const done = moves.filter((move) => move.done).length;
  return hanging(
    MARKS.error,
    `${ending === 'timeout' ? 'Timed out' : 'Interrupted'} after ${done} of ${all}. The rest are called off.`,
  );
}

export function renderRebalance(report: RebalanceReport): Line[] {
  const { ending, moves, loads } = report;
  const partial = ending === 'timeout' || ending === 'interrupted';
  const moveRows = moves.map(({ services, addresses, from, to, done }) => [
    listInWords(services, 2),
    addresses.join(' '),
    from,
    to,
    ...(partial ? [done ? green('moved') : red('not moved')] : []),
  ]);
  const loadRows = loads.map(({ node, before, after }) => [node, String(before), String(after)]);
  return paragraphs(
    section(
      'Moves',
      table(['SERVICE', 'ADDRESS', 'FROM', 'TO', ...(partial ? ['STATE'] : [])], moveRows, WIDTH - 2),
    ),
    section(
      'Addresses on each node',
      table(['NODE', 'BEFORE', ending === 'done' ? 'AFTER' : 'PLANNED'], loadRows, WIDTH - 2),
    ),
    conclusion(report),
  );
}
