import { createContext, use } from 'react';
import type { graphql } from './graphql';

type Role = ReturnType<typeof graphql.scalar<'Role'>>;

const LADDER: Role[] = ['VIEWER', 'OPERATOR', 'EDITOR', 'ADMIN'];
const LEAST_ROLE = { operate: 'OPERATOR', edit: 'EDITOR', manage: 'ADMIN' } as const;

interface Membership {
  slug: string;
  name: string;
  role: Role;
  suspension: { reason: string; suspendedAt: string } | null;
}

interface Person {
  id: string;
  email: string;
  name: string;
  administrator: boolean;
}

type Parameters = Record<string, string | number | null | undefined>;

export function describeWorkspace(current: Membership, workspaces: Membership[], me: Person) {
  return {
    /** The slug, as every operation's `workspace` argument takes it. */
    workspace: current.slug,
    name: current.name,
    role: current.role,
    suspension: current.suspension,
    workspaces,
    me,
    /** Why this person may not do that, for a control's `disabledReason`; undefined if they may. */
    lacks(permission: keyof typeof LEAST_ROLE) {
      const least = LEAST_ROLE[permission];
      if (LADDER.indexOf(current.role) >= LADDER.indexOf(least)) return undefined;
      return `This takes the ${least.toLowerCase()} role, and yours is ${current.role.toLowerCase()}.`;
    },
    /** The address of a page in this workspace. */
    href(path: string, parameters: Parameters = {}) {
      const search = new URLSearchParams({ w: current.slug });
      for (const [name, value] of Object.entries(parameters)) if (value) search.set(name, String(value));
      return `${path}?${search}`;
    },
  };
}

export const WorkspaceContext = createContext<ReturnType<typeof describeWorkspace> | null>(null);

export function useWorkspace() {
  const workspace = use(WorkspaceContext);
  if (!workspace) throw new Error('This page must be under app/(workspace).');
  return workspace;
}
