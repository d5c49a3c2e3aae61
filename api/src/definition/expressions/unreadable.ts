/**
 * An `http` or `sql` task can succeed without holding all of its `body` or `rows`. Its output is then marked, with
 * `truncated: true` if they were over the size limit, or else with the reason in `unreadable`. The mark is recognised
 * by shape, so that it still holds when the output is part of a parent run's.
 */
export function unreadableField(value: object): { name: string; reason: string } | undefined {
  const truncated = 'truncated' in value && value.truncated === true;
  const reason = truncated ? 'The limit of 1 MB for an output was reached.' : 'unreadable' in value && value.unreadable;
  if (typeof reason !== 'string' || Object.keys(value).length !== 3) return undefined;
  if ('status' in value && 'body' in value) return { name: 'body', reason };
  return 'rowCount' in value && 'rows' in value ? { name: 'rows', reason } : undefined;
}
