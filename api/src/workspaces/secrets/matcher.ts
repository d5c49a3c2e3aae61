/**
 * Calls `found` with the longest needle that ends at each position. Returns the start of the text's longest suffix that is
 * the beginning of a needle, which a stream has to hold back.
 */
export type Matcher = (text: string, found: (start: number, end: number) => void) => number;

const ROOT = 0;
const CODES = 0x10000;
/** In characters: a few milliseconds' worth. */
const STEP = 20_000;

/**
 * Aho–Corasick. A tenant chooses both the needles and the text, so the time must follow their lengths alone: looking
 * for each needle in turn would let one stall the server. The trie is in typed arrays, at 19 bytes for each character.
 * Building it can take a second, so it yields after each small step.
 */
export function* buildMatcher(needles: string[]): Generator<void, Matcher> {
  const size = needles.reduce((sum, needle) => sum + needle.length, 2);
  const letter = new Uint16Array(size);
  const parent = new Int32Array(size).fill(-1);
  const depth = new Int32Array(size);
  /** The failure link: the node of its longest proper suffix that is in the trie. */
  const fallback = new Int32Array(size);
  /** The length of the longest needle that ends here. */
  const matched = new Int32Array(size);
  const hasChild = new Uint8Array(size);
  /** Most nodes have one child, which is the next node. These are the others. */
  const branches = new Map<number, number>();
  const mayStart = new Uint8Array(256);

  const childOf = (node: number, code: number) =>
    parent[node + 1] === node && letter[node + 1] === code ? node + 1 : branches.get(node * CODES + code);

  function step(from: number, code: number): number {
    for (let node = from; node !== ROOT; node = fallback[node] ?? ROOT) {
      const child = childOf(node, code);
      if (child) return child;
    }
    return (mayStart[code & 255] && childOf(ROOT, code)) || ROOT;
  }

  let last = ROOT;
  let work = 0;
  for (const needle of needles) {
    mayStart[needle.charCodeAt(0) & 255] = 1;
    let node = ROOT;
    for (let at = 0; at < needle.length; at++) {
      const code = needle.charCodeAt(at);
      const child = childOf(node, code) ?? ++last;
      if (child !== node + 1) branches.set(node * CODES + code, child);
      letter[child] = code;
      parent[child] = node;
      depth[child] = at + 1;
      hasChild[node] = 1;
      node = child;
      if (++work % STEP === 0) yield;
    }
    matched[node] = needle.length;
  }

  // A node's fallback is nearer the root, so all needles are walked together, one character at a time.
  let walks = needles.map((needle) => ({ needle, node: step(ROOT, needle.charCodeAt(0)) }));
  for (let at = 1; walks.length > 0; at++) {
    walks = walks.filter(({ needle }) => at < needle.length);
    for (const walk of walks) {
      const code = walk.needle.charCodeAt(at);
      const ending = step(fallback[walk.node] ?? ROOT, code);
      walk.node = step(walk.node, code);
      fallback[walk.node] = ending;
      matched[walk.node] ||= matched[ending] ?? 0;
      if (++work % STEP === 0) yield;
    }
  }

  return (text, found) => {
    if (needles.length === 0) return text.length;
    let node = ROOT;
    for (let end = 1; end <= text.length; end++) {
      node = step(node, text.charCodeAt(end - 1));
      const length = matched[node];
      if (length) found(end - length, end);
    }
    while (!hasChild[node]) node = fallback[node] ?? ROOT;
    return text.length - (depth[node] ?? 0);
  };
}
