import type { Json } from '../json';
import type { Variable } from './environment';
import { compile, type Reference } from './evaluate';
import { OPEN, splitTemplate } from './templates';

/** A place in a task that holds a bare expression, or text with `${{ }}`. */
export interface ExpressionSite {
  /** Below the task, as it is written. */
  path: (string | number)[];
  text: string;
  bare: boolean;
  /** What it sees besides `params`, `run` and `tasks`. */
  sees?: Variable;
}

export function* templatesIn(
  value: Json | undefined,
  path: ExpressionSite['path'],
  sees?: Variable,
): Generator<ExpressionSite> {
  if (typeof value === 'string' && value.includes(OPEN)) yield { path, text: value, bare: false, sees };
  if (typeof value !== 'object' || value === null) return;
  for (const [key, part] of Object.entries(value)) yield* templatesIn(part, [...path, key], sees);
}

export const expressionsAt = ({ text, bare }: ExpressionSite) =>
  bare ? [text] : splitTemplate(text).filter((_, index) => index % 2);

export const referencesAt = (site: ExpressionSite): Reference[] =>
  expressionsAt(site).flatMap((expression) => compile(expression).references);
