// An assembler for classic BPF socket filters (Documentation/networking/filter.rst).
//
// A filter is a list of steps. Jumps go forward to a label, or to ACCEPT or DROP; a frame that runs
// off the end is accepted, and one too short for a load is dropped. Offsets count from the Ethernet
// header and loads are big-endian.
//
//   [loadHalf(20), jumpUnlessEqual(ARP_REQUEST, DROP)]

export const ACCEPT = 'accept';
export const DROP = 'drop';

interface Instruction {
  readonly code: number;
  readonly operand: number;
  /** A label; the next instruction if left out. */
  readonly ifTrue?: string;
  readonly ifFalse?: string;
}

export type Step = Instruction | { readonly label: string };
export type Filter = readonly Step[];

export const INSTRUCTION_BYTES = 8;
const MAX_JUMP = 255;
const RETURN = 0x06;
const WHOLE_FRAME = 0xffff_ffff;

/** Loads from here on read what the kernel knows about the frame: SKF_AD_OFF and SKF_AD_*. */
const METADATA = 0xffff_f000;
const METADATA_OFFSETS = { packetType: 4, linkIndex: 8, vlanTag: 44, vlanTagPresent: 48 } as const;

export const label = (name: string): Step => ({ label: name });

export const loadWord = (offset: number): Step => ({ code: 0x20, operand: offset });
export const loadHalf = (offset: number): Step => ({ code: 0x28, operand: offset });
export const loadByte = (offset: number): Step => ({ code: 0x30, operand: offset });
export const loadMetadata = (field: keyof typeof METADATA_OFFSETS): Step =>
  loadWord(METADATA + METADATA_OFFSETS[field]);

export const mask = (bits: number): Step => ({ code: 0x54, operand: bits });

export const jumpIfEqual = (value: number, to: string): Step => ({ code: 0x15, operand: value, ifTrue: to });
export const jumpUnlessEqual = (value: number, to: string): Step => ({
  code: 0x15,
  operand: value,
  ifFalse: to,
});
export const jumpIfAbove = (value: number, to: string): Step => ({ code: 0x25, operand: value, ifTrue: to });
export const jumpIfBelow = (value: number, to: string): Step => ({ code: 0x35, operand: value, ifFalse: to });
export const jumpIfAnySet = (bits: number, to: string): Step => ({ code: 0x45, operand: bits, ifTrue: to });
export const jump = (to: string): Step => ({ code: 0x15, operand: 0, ifTrue: to, ifFalse: to });

/** An array of struct sock_filter. A filter that cannot be assembled is our own bug, so this throws. */
export function assemble(filter: Filter): Buffer {
  const ending = [
    label(ACCEPT),
    { code: RETURN, operand: WHOLE_FRAME },
    label(DROP),
    { code: RETURN, operand: 0 },
  ];
  const instructions: Instruction[] = [];
  const positions = new Map<string, number>();
  for (const step of [...filter, ...ending]) {
    if (!('label' in step)) instructions.push(step);
    else if (positions.has(step.label)) throw new Error(`BPF label "${step.label}" is defined twice`);
    else positions.set(step.label, instructions.length);
  }

  const distance = (from: number, to: string | undefined): number => {
    if (to === undefined) return 0;
    const position = positions.get(to);
    if (position === undefined) throw new Error(`BPF label "${to}" is not defined`);
    const skipped = position - from - 1;
    if (skipped < 0 || skipped > MAX_JUMP) {
      throw new Error(`BPF label "${to}" must lie at most ${MAX_JUMP} instructions after its jump`);
    }
    return skipped;
  };

  const program = Buffer.alloc(instructions.length * INSTRUCTION_BYTES);
  instructions.forEach(({ code, operand, ifTrue, ifFalse }, position) => {
    const offset = position * INSTRUCTION_BYTES;
    program.writeUInt16LE(code, offset);
    program.writeUInt8(distance(position, ifTrue), offset + 2);
    program.writeUInt8(distance(position, ifFalse), offset + 3);
    program.writeUInt32LE(operand >>> 0, offset + 4);
  });
  return program;
}
