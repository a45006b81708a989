import { counted, listInWords } from '../../shared/runtime/words.ts';
import type { L2Findings } from '../engines.ts';
import type { Conflicts } from './conflicts.ts';
import { isServedElsewhere } from './decide.ts';
import type { View } from './decision.ts';
import type { Notices } from './notices.ts';

/** They all go on a Lease. */
const MAX_CONFLICTS = 100;

export function gatherFindings(conflicts: Conflicts, notices: Notices, view: View): L2Findings {
  const elsewhere: string[] = [];
  const foreign = conflicts.conflicts().filter(({ address }) => {
    const entry = view.ledger.get(address);
    if (entry?.recordedNode === undefined || !isServedElsewhere(entry, view)) return true;
    elsewhere.push(entry.recordedNode);
    return false;
  });
  const migration = {
    reason: 'OtherSpeakerAnswers',
    message:
      `A speaker that is not Hailer's still answers for ${counted(elsewhere.length, 'address', 'addresses')} ` +
      `recorded on ${listInWords([...new Set(elsewhere)].sort())}. Hailer takes over when it stops.`,
  };
  return {
    conflicts: foreign.slice(0, MAX_CONFLICTS),
    survey: conflicts.survey(),
    notices: [...notices.list(), ...(elsewhere.length > 0 ? [migration] : [])],
  };
}
