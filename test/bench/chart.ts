import { type Figure, HAILER, type PartResult, quantity } from './results.ts';

const WIDTH = 760;
const MARGIN = 20;
const BARS_FROM = 210;
const LONGEST_BAR = 450;
const ROW = 22;

/** One group of bars for each headline figure, on a linear scale of its own. */
export function chart(results: readonly PartResult[]): string {
  const shapes: string[] = [];
  let y = MARGIN;
  for (const figure of results.flatMap(({ figures }) => figures).filter(({ headline }) => headline)) {
    shapes.push(text(MARGIN, y, figure.name, 'font-weight="600"'), ...bars(figure, y + ROW));
    y += (Object.keys(figure.values).length + 1.6) * ROW;
  }
  shapes.push(text(MARGIN, y, 'Shorter is better. Each group has its own scale.', 'fill="#59636e"'));
  const height = Math.ceil(y + ROW + MARGIN);
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img" font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">
<title>Benchmark results</title>
<rect width="100%" height="100%" rx="6" fill="#fff"/>
${shapes.join('\n')}
</svg>
`;
}

function bars({ values, unit }: Figure, top: number): string[] {
  const largest = Math.max(...Object.values(values)) || 1;
  return Object.entries(values).flatMap(([who, value], row) => {
    const y = top + row * ROW;
    const width = Math.max(1, Math.round((value / largest) * LONGEST_BAR));
    const fill = who === HAILER ? '#0969da' : '#afb8c1';
    return [
      text(BARS_FROM - 8, y, who, 'text-anchor="end"'),
      `<rect x="${BARS_FROM}" y="${Math.round(y) + 2}" width="${width}" height="${ROW - 6}" fill="${fill}"/>`,
      text(BARS_FROM + width + 6, y, quantity(value, unit)),
    ];
  });
}

function text(x: number, top: number, content: string, attributes = ''): string {
  const escaped = content.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<text x="${x}" y="${Math.round(top) + 15}" ${attributes}>${escaped}</text>`;
}
