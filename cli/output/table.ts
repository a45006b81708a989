import { dim, type Line, plain, type Span, WIDTH, wrap } from './text.ts';

const GAP = 2;
const NARROWEST = 12;

/** Narrows the widest column, again and again, until all fit. */
function fit(natural: readonly number[], width: number): number[] {
  const widths = natural.map((each) => Math.min(each, width));
  let excess = widths.reduce((sum, each) => sum + each + GAP, -GAP) - width;
  for (; excess > 0; excess--) {
    const widest = Math.max(...widths);
    if (widest <= NARROWEST) break;
    widths[widths.lastIndexOf(widest)] = widest - 1;
  }
  return widths;
}

function cellLines(cell: Span, width: number): Span[] {
  if (plain(cell).length <= width) return [cell];
  return wrap(plain(cell), width).map((text) => (typeof cell === 'string' ? text : { ...cell, text }));
}

/** Aligned columns. A cell that does not fit wraps inside its column. With no rows there is no table. */
export function table(header: readonly string[], rows: readonly (readonly Span[])[], width = WIDTH): Line[] {
  if (rows.length === 0) return [];
  const all = header.length > 0 ? [header.map(dim), ...rows] : rows;
  const natural: number[] = [];
  for (const row of all) {
    for (const [column, cell] of row.entries())
      natural[column] = Math.max(natural[column] ?? 0, plain(cell).length);
  }
  const widths = fit(natural, width);
  return all.flatMap((row) => {
    const cells = row.map((cell, column) => cellLines(cell, widths[column] ?? 0));
    const height = Math.max(...cells.map((lines) => lines.length));
    return Array.from({ length: height }, (_, level) =>
      cells.flatMap((lines, column) => {
        const piece = lines[level] ?? '';
        return [piece, ' '.repeat((widths[column] ?? 0) - plain(piece).length + GAP)];
      }),
    );
  });
}
