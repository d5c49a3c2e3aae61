import type { Actor, JobScope, Quotas, Transaction, workspaceRole } from '@belfry/db';
import type DataLoader from 'dataloader';
import { createParameterDecorator, Extensions } from 'type-graphql';
import type { AuditNote } from '../changes/targets';

export type Role = (typeof workspaceRole.enumValues)[number];

/** The roles that have each permission. */
export const ROLES_WITH = {
  /** Names, states and times. */
  watch: ['STATUS', 'VIEWER', 'OPERATOR', 'EDITOR', 'ADMIN'],
  read: ['VIEWER', 'OPERATOR', 'EDITOR', 'ADMIN'],
  operate: ['OPERATOR', 'EDITOR', 'ADMIN'],
  edit: ['EDITOR', 'ADMIN'],
  manage: ['ADMIN'],
  work: ['WORKER'],
} as const satisfies Record<string, readonly Role[]>;

export type WorkspacePermission = keyof typeof ROLES_WITH;
export type Permission = WorkspacePermission | 'anyone' | 'signedIn' | 'administrator';

export const roleMay = (role: Role, permission: WorkspacePermission) =>
  ROLES_WITH[permission].some((allowed) => allowed === role);

export interface WorkspaceFacts {
  id: string;
  slug: string;
  name: string;
  trusted: boolean;
  /** Null for a trusted workspace. */
  quotas: Quotas | null;
}

/** What one principal may do in one workspace, for the length of one operation. */
export interface Access {
  workspace: WorkspaceFacts;
  /** The meter's account that its work is charged to. */
  account: string;
  actor: Actor;
  role: Role;
  /** For a board's token: it sees only the jobs with one of these names or tags. */
  scope: JobScope | null;
  may(permission: WorkspacePermission): boolean;
  /** Throws FORBIDDEN. */
  require(permission: WorkspacePermission): void;
  /** A read-only transaction under row-level security. */
  read<T>(work: (tx: Transaction) => Promise<T>): Promise<T>;
  /** The way to write: a transaction under row-level security that is audited, and announced once it commits. */
  change<T>(note: AuditNote, work: (tx: Transaction) => Promise<T>): Promise<T>;
  /**
   * This operation's loader for `batch`, which must be the same function each time. It runs inside `read`, and
   * caches nothing beyond one batch, so a later mutation or event never sees a stale row. Where values can be large,
   * `batch` answers only the first keys (see `firstThatFit`), and is called again for the rest.
   */
  loader<K, V>(batch: (tx: Transaction, keys: readonly K[], access: Access) => Promise<V[]>): DataLoader<K, V>;
}

/** Who a token or a session stands for, and their roles. */
export interface Principal {
  actor: Actor;
  administrator: boolean;
  /** By workspace id. */
  roles: Map<string, Role>;
  token: {
    workspaceId: string;
    role: Role;
    scope: JobScope | null;
    expiresAt: number | null;
    origins: string[];
  } | null;
}

export interface Context {
  /** Null for a caller who is not signed in. */
  actor: Actor | null;
  /** The access to a workspace, by slug or id, that `Permit` has already checked in this request. */
  access(workspace: string): Access;
  /** The access to any workspace. Throws NOT_FOUND unless the caller is in it. It checks no permission. */
  enter(workspace: string | WorkspaceFacts): Promise<Access>;
  /** Rate-limits an operation that names no workspace: by a token's workspace, or else by person or address. */
  countUnscoped(): Promise<unknown> | undefined;
  /** Who the caller is now. Throws if they are not signed in, or their credential has ended. */
  principal(): Promise<Principal>;
  /** The meter's account for this operation: the first workspace that it has named, or else the token's, the person or the address. */
  account(): string;
  /** A worker's requests go ahead of its workspace's others, or heavy queries could cost it its lease. */
  isWorker: boolean;
  administrator: boolean;
  /** The workspace of the caller's token; empty for any other caller. */
  tokenWorkspaceId: string;
}

/**
 * Every query, mutation and subscription declares one. A workspace's permission is checked against the `workspace`
 * argument. On any other field it is optional, is checked against the parent's `workspaceId`, and defaults to `read`,
 * so a STATUS token sees only the fields that are marked `watch`.
 */
export const Permit = (permission: Permission) => Extensions({ permission });

/** Declares the `workspace` argument, and gives the caller's access to it. */
export const InWorkspace = () =>
  createParameterDecorator<Context>(({ context, args }) => context.access(args.workspace), {
    arg: { name: 'workspace', typeFunc: () => String },
  });

/** Gives the caller's access to the workspace of the parent object, which must have a `workspaceId`. */
export const ParentAccess = () =>
  createParameterDecorator<Context>(({ context, root }) => context.access(root.workspaceId));
