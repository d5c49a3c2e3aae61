import {
  Activity,
  Database,
  FileCode,
  Globe,
  Hourglass,
  type LucideIcon,
  SquareTerminal,
  UserCheck,
  Workflow,
} from 'lucide-react';

/** e2e/harness/task-kinds.ts does not compile unless every kind of the server is here. */
export const KIND_ICONS = {
  shell: SquareTerminal,
  script: FileCode,
  http: Globe,
  sql: Database,
  gate: UserCheck,
  job: Workflow,
  wait: Hourglass,
  ping: Activity,
};

const byName: Partial<Record<string, LucideIcon>> = KIND_ICONS;

export const iconOfKind = (kind: string) => byName[kind] ?? Workflow;
