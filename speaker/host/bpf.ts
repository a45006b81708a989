// An assembler for classic BPF socket filters (Documentation/networking/filter.rst).
//
// A filter is a list of steps. Jumps go forward to a label, or to ACCEPT or DROP; a frame that runs
// off the end is accepted, and one too short for a load is dropped. Offsets count from the Ethernet
// header and loads are big-endian. A conditional jump reaches 255 instructions, so a long filter needs
// `verdicts` of its own on the way.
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

export type Step = Instruction | { readonly label: string } | { readonly verdicts: true };
export type Filter = readonly Step[];

export const INSTRUCTION_BYTES = 8;
const MAX_JUMP = 255;
const ALWAYS = 0x05;
const RETURN = 0x06;
const WHOLE_FRAME = 0xffff_ffff;

/** Loads from here on read what the kernel knows about the frame: SKF_AD_OFF and SKF_AD_*. */
const METADATA = 0xffff_f000;
const METADATA_OFFSETS = { packetType: 4, linkIndex: 8, vlanTag: 44, vlanTagPresent: 48 } as const;

export const label = (name: string): Step => ({ label: name });

/** Where the jumps to ACCEPT and DROP before it lead. A frame that runs into it is accepted. */
export const verdicts: Step = { verdicts: true };

export const load = (value: number): Step => ({ code: 0x00, operand: value });
export const loadWord = (offset: number): Step => ({ code: 0x20, operand: offset });
export const loadHalf = (offset: number): Step => ({ code: 0x28, operand: offset });
export const loadByte = (offset: number): Step => ({ code: 0x30, operand: offset });
export const loadMetadata = (field: keyof typeof METADATA_OFFSETS): Step =>
  loadWord(METADATA + METADATA_OFFSETS[field]);

/** Keeps the loaded value for `recall`. */
export const store: Step = { code: 0x02, operand: 0 };
export const recall: Step = { code: 0x60, operand: 0 };
export const copyToIndex: Step = { code: 0x07, operand: 0 };

export const mask = (bits: number): Step => ({ code: 0x54, operand: bits });
export const shiftRight = (bits: number): Step => ({ code: 0x74, operand: bits });
export const shiftRightByIndex: Step = { code: 0x7c, operand: 0 };

export const jumpIfEqual = (value: number, to: string): Step => ({ code: 0x15, operand: value, ifTrue: to });
export const jumpUnlessEqual = (value: number, to: string): Step => ({
  code: 0x15,
  operand: value,
  ifFalse: to,
});
export const jumpIfAbove = (value: number, to: string): Step => ({ code: 0x25, operand: value, ifTrue: to });
export const jumpIfBelow = (value: number, to: string): Step => ({ code: 0x35, operand: value, ifFalse: to });
export const jumpIfAnySet = (bits: number, to: string): Step => ({ code: 0x45, operand: bits, ifTrue: to });
export const jumpIfEqualsIndex = (to: string): Step => ({ code: 0x1d, operand: 0, ifTrue: to });
export const jump = (to: string): Step => ({ code: ALWAYS, operand: 0, ifTrue: to });

/** An array of struct sock_filter. A filter that cannot be assembled is our own bug, so this throws. */
export function assemble(filter: Filter): Buffer {
  const instructions: Instruction[] = [];
  const positions = new Map<string, number>();
  const endings: number[] = [];
  for (const step of [...filter, verdicts]) {
    if ('code' in step) instructions.push(step);
    else if ('verdicts' in step) {
      endings.push(instructions.length);
      instructions.push({ code: RETURN, operand: WHOLE_FRAME }, { code: RETURN, operand: 0 });
    } else if (positions.has(step.label)) throw new Error(`BPF label "${step.label}" is defined twice`);
    else positions.set(step.label, instructions.length);
  }

  const distance = (from: number, to: string | undefined, limit = MAX_JUMP): number => {
    if (to === undefined) return 0;
    const ending = endings.find((position) => position > from) ?? 0;
    const position = to === ACCEPT ? ending : to === DROP ? ending + 1 : positions.get(to);
    if (position === undefined) throw new Error(`BPF label "${to}" is not defined`);
    const skipped = position - from - 1;
    if (skipped < 0 || skipped > limit)
      throw new Error(`BPF label "${to}" must lie at most ${limit} instructions after its jump`);
    return skipped;
  };

  const program = Buffer.alloc(instructions.length * INSTRUCTION_BYTES);
  instructions.forEach(({ code, operand, ifTrue, ifFalse }, position) => {
    const offset = position * INSTRUCTION_BYTES;
    program.writeUInt16LE(code, offset);
    if (code === ALWAYS) program.writeUInt32LE(distance(position, ifTrue, instructions.length), offset + 4);
    else {
      program.writeUInt8(distance(position, ifTrue), offset + 2);
      program.writeUInt8(distance(position, ifFalse), offset + 3);
      program.writeUInt32LE(operand >>> 0, offset + 4);
    }
  });
  return program;
}
