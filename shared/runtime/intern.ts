const MAX_ENTRIES = 2000;
const MAX_KEY_LENGTH = 1000;
const pool = new Map<string, unknown>();

/**
 * One shared copy of a small JSON value that many objects repeat, such as a port list or an empty label set.
 * The pool starts over when it is full, so values that never repeat cannot grow it.
 */
export function intern<T extends object>(value: T): T {
  const key = JSON.stringify(value);
  if (key.length > MAX_KEY_LENGTH) return value;
  const known = pool.get(key);
  if (known !== undefined) return known as T;
  if (pool.size >= MAX_ENTRIES) pool.clear();
  pool.set(key, value);
  return value;
}
