import { expect, test } from 'vitest';
import * as bpf from '../../../../speaker/host/bpf.ts';

const listing = (program) =>
  Array.from({ length: program.length / 8 }, (_, index) => {
    const at = index * 8;
    return [program.readUInt16LE(at), program[at + 2], program[at + 3], program.readUInt32LE(at + 4)];
  });

test('resolves labels, and ends in accept and drop', () => {
  const filter = [
    bpf.loadHalf(12),
    bpf.jumpIfEqual(0x806, 'arp'),
    bpf.jump(bpf.DROP),
    bpf.label('arp'),
    bpf.loadMetadata('packetType'),
    bpf.jumpIfBelow(1, bpf.ACCEPT),
    bpf.jumpUnlessEqual(0xffff_ffff, bpf.DROP),
  ];
  expect(listing(bpf.assemble(filter))).toEqual([
    [0x28, 0, 0, 12],
    [0x15, 1, 0, 0x806],
    [0x05, 0, 0, 4],
    [0x20, 0, 0, 0xffff_f004],
    [0x35, 0, 1, 1],
    [0x15, 0, 1, 0xffff_ffff],
    [0x06, 0, 0, 0xffff_ffff],
    [0x06, 0, 0, 0],
  ]);
});

test.each([
  ['is not defined', [bpf.jump('nowhere')]],
  ['is defined twice', [bpf.label('here'), bpf.label('here')]],
  ['after its jump', [bpf.label('back'), bpf.jump('back')]],
  ['at most 255', [bpf.jumpIfEqual(0, bpf.DROP), ...Array(255).fill(bpf.loadByte(0))]],
])('refuses a label that %s', (words, filter) => {
  expect(() => bpf.assemble(filter)).toThrow(words);
});
