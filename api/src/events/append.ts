import { type Placeholder, sql } from 'drizzle-orm';
import type { Notice, RunState } from '../engine/types';
import { EVENT_DATA } from './shapes';
import type { EventKind, NewEvent } from './types';

export type WorkspaceEvent = NewEvent & { workspaceId: string };

export const isNotableRun = (run: { state: RunState }, notices: Notice[]) =>
  notices.length > 0 || run.state === 'QUEUED';

const isNotable = (event: NewEvent) =>
  event.kind === 'job' || (event.kind === 'run' && isNotableRun(event.data.run, event.data.notices));

const encodeData = <K extends EventKind>({ kind, data }: NewEvent<K>) => EVENT_DATA[kind].encode(data);

/**
 * The parameters of `appendingEvents`. Each event's data is one line of `data`, which spares escaping and parsing it.
 * `later` counts the workspace's events after this one, so its position is the raised counter less that.
 */
export function encodeEvents(events: WorkspaceEvent[]) {
  const counters = new Map<string, { workspace: string; added: number; notable: number }>();
  const numbered = events.map((event) => {
    const counter = counters.get(event.workspaceId) ?? { workspace: event.workspaceId, added: 0, notable: 0 };
    counters.set(event.workspaceId, counter);
    const nth = ++counter.added;
    const notable = isNotable(event);
    if (notable) counter.notable = nth;
    return { event, counter, nth, notable };
  });
  const rows = numbered.map(({ event: { workspaceId, at, kind }, counter, nth, notable }) => ({
    workspace: workspaceId,
    later: counter.added - nth,
    at,
    kind,
    notable,
  }));
  const inLockOrder = [...counters.keys()].sort().map((workspace) => counters.get(workspace));
  const data = events.map((event) => JSON.stringify(encodeData(event))).join('\n');
  return { counters: JSON.stringify(inLockOrder), events: JSON.stringify(rows), data };
}

/**
 * Two parts of a WITH statement, the second named `appended`. Each workspace's counter stays locked until the commit,
 * so positions are in commit order and a reader can never skip one that commits late.
 */
export const appendingEvents = ({
  counters,
  events,
  data,
}: Record<keyof ReturnType<typeof encodeEvents>, string | Placeholder>) => sql`
  raised as (
    insert into event_counters as c (workspace_id, position, notable_position)
    select * from json_to_recordset(${counters}::text::json) as (workspace uuid, added bigint, notable bigint)
    on conflict (workspace_id) do update set
      position = c.position + excluded.position,
      notable_position = case excluded.notable_position when 0 then c.notable_position
        else c.position + excluded.notable_position end
    returning workspace_id as workspace, position
  ),
  appended as (
    insert into events (workspace_id, position, at, kind, notable, data)
    select workspace, position - later, to_timestamp(at / 1000), kind, notable, data
    from rows from (
      json_to_recordset(${events}::text::json) as (workspace uuid, later int, at float8, kind text, notable boolean),
      string_to_table(${data}::text, chr(10))
    ) as e (workspace, later, at, kind, notable, data)
    join raised using (workspace)
    returning true as ok
  )`;
