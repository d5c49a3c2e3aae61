export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
export type JsonObject = { [key: string]: Json };

export interface TaskFacts {
  ok: boolean;
  failed: boolean;
  skipped: boolean;
  output: Json;
}

/** What expressions see. */
export interface Scope {
  params: JsonObject;
  run: { id: string; trigger: string; scheduledFor: string | null; date: string; previousDate: string };
  /** Only the tasks that the expressions name, so that a scope is cheap to build in a large job. */
  tasks: Record<string, TaskFacts>;
  output?: Json;
  item?: Json;
  secrets?: Record<string, string>;
}
