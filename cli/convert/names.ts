const MAX_LENGTH = 63;

/** The name that MetalLB's converter gives, wherever that one is valid: lower case, from the first letter on. */
function validName(name: string, fallback: string): string {
  const plain = name
    .normalize('NFD')
    .replace(/\p{Mark}/gu, '')
    .slice(0, MAX_LENGTH)
    .toLowerCase()
    .replace(/[^a-z0-9._-]+|_/g, '-')
    .replace(/[.-]*\.[.-]*/g, (run) => (run === '.' ? run : '-'));
  const firstLetter = plain.search(/[a-z]/);
  const stem = firstLetter < 0 ? `${fallback}-${plain.replace(/^[.-]+/, '')}` : plain.slice(firstLetter);
  return stem.slice(0, MAX_LENGTH).replace(/[.-]+$/, '');
}

/** Old name to a valid and distinct one. Names that need no change have first pick. */
export function renameAll(names: readonly string[], fallback: string): Map<string, string> {
  const renamed = new Map(
    names.filter((name) => validName(name, fallback) === name).map((name) => [name, name]),
  );
  const taken = new Set(renamed.values());
  for (const name of names) {
    if (renamed.has(name)) continue;
    const stem = validName(name, fallback);
    let candidate = stem;
    for (let count = 2; taken.has(candidate); count++) {
      candidate = `${stem.slice(0, MAX_LENGTH - 6).replace(/[.-]+$/, '')}-${count}`;
    }
    renamed.set(name, candidate);
    taken.add(candidate);
  }
  return renamed;
}
