/** Values grouped by key. Nearly every group has one member, so those are stored without an array. */
export class GroupIndex<Key, Value extends object> {
  readonly #groups = new Map<Key, Value | Value[]>();

  get(key: Key): readonly Value[] {
    const group = this.#groups.get(key);
    if (group === undefined) return [];
    return Array.isArray(group) ? group : [group];
  }

  keys(): IterableIterator<Key> {
    return this.#groups.keys();
  }

  add(key: Key, value: Value): void {
    this.#set(key, [...this.get(key), value]);
  }

  remove(key: Key, value: Value): void {
    this.#set(
      key,
      this.get(key).filter((member) => member !== value),
    );
  }

  #set(key: Key, members: Value[]): void {
    const [first] = members;
    if (first === undefined) this.#groups.delete(key);
    else this.#groups.set(key, members.length === 1 ? first : members);
  }
}
