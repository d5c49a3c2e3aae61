import type { Fields, Shapes } from './describe';

const typesOf = (text: string | undefined) => text?.split(' | ') ?? [];
const isField = (path: string) => /\.\w+$/.test(path);
const parentOf = (path: string) => path.slice(0, path.lastIndexOf('.'));

/** The changes after which a value that was stored before would be misread. */
function breakingChanges(before: Fields, after: Fields): string[] {
  const narrowed = Object.entries(before).flatMap(([path, types]) => {
    const lost = typesOf(types).filter((type) => !typesOf(after[path]).includes(type));
    return lost.length === 0 ? [] : `${path} ${path in after ? `no longer takes ${lost.join(' or ')}` : 'is gone'}`;
  });
  const oldObjects = new Set(Object.keys(before).filter(isField).map(parentOf));
  const required = Object.entries(after)
    .filter(([path]) => isField(path) && !(path in before) && oldObjects.has(parentOf(path)))
    .filter(([, types]) => !typesOf(types).includes('undefined'))
    .map(([path]) => `${path} is new, and not optional`);
  return [...narrowed, ...required];
}

/** One line for each change that needs an upgrade and has none. */
export const missingUpgrades = (before: Shapes, after: Shapes): string[] =>
  Object.entries(before).flatMap(([name, old]) => {
    const now = after[name];
    if (!now || now.version < old.version) return `${name}: version ${old.version} is gone`;
    return now.version > old.version
      ? []
      : breakingChanges(old.fields, now.fields).map((change) => `${name}: ${change}`);
  });
