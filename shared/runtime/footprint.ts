import { setFlagsFromString } from 'node:v8';

/**
 * V8's defaults trade memory for peak speed, which a daemon that mostly waits has no use for. Setting them here
 * holds however Hailer is started. Call it before the first list is read, but after modules and threads have
 * loaded: a changed flag voids Node's cache of its own compiled code.
 */
export function keepFootprintSmall(): void {
  // Collect early, and give freed pages back.
  setFlagsFromString('--optimize-for-size');
  // One large list would otherwise grow the nursery to 32 MB for good.
  setFlagsFromString('--semi-space-growth-factor=1');
  // The optimising compilers keep over 10 MB. The baseline compiler stays.
  setFlagsFromString('--no-turbofan');
  setFlagsFromString('--no-maglev');
}
