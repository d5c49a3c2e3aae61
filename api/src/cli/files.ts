import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';

const utf8 = new TextDecoder('utf-8', { fatal: true });

const NO_SUCH_FILE = 'There is no such file or folder.';

export function readText(file: string): string {
  const found = statSync(file, { throwIfNoEntry: false });
  if (!found || found.isDirectory()) throw new Error(found ? 'It is a folder. Name a file.' : NO_SUCH_FILE);
  const bytes = readFileSync(file);
  try {
    return utf8.decode(bytes);
  } catch {
    throw new Error('Save the file as UTF-8.');
  }
}

const isLeftOut = (name: string) => /^\.|^(node_modules|__pycache__)$|~$/.test(name);

/**
 * Lists the given files and those below the given folders, once each. Hidden files and editors' backups are skipped.
 */
export function filesIn(paths: string[]): { file: string; given: string }[] {
  const seen = new Set<string>();
  function* walk(path: string): Generator<string> {
    const found = statSync(path, { throwIfNoEntry: false });
    if (!found) throw new Error(`${path}: ${NO_SUCH_FILE}`);
    const real = realpathSync(path);
    if (seen.has(real)) return;
    seen.add(real);
    if (!found.isDirectory()) return yield path;
    for (const name of readdirSync(path).sort()) if (!isLeftOut(name)) yield* walk(join(path, name));
  }
  return paths.flatMap((given) => [...walk(given)].map((file) => ({ file, given })));
}
