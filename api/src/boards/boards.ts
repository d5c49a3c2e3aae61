import { boards, jobs, type Transaction, tokens } from '@belfry/db';
import { and, eq, getTableColumns, inArray, type SQL, sql } from 'drizzle-orm';
import { v7 } from 'uuid';
import { z } from 'zod';
import { checked, isId } from '../graphql/input';
import { liveJobsOf, lockJobsAndScripts } from '../jobs/queries';
import { badInput, conflict, limitExceeded, notFound } from '../runtime/errors';
import { checkVersion } from '../runtime/versions';
import type { Access } from '../workspaces/access/access';
import type { WorkspacesApp } from '../workspaces/feature';
import { label } from '../workspaces/label';
import { createToken } from '../workspaces/tokens/tokens';

const MOST_BOARDS = 200;

const listOfNames = (most: number) =>
  z
    .array(z.string().trim().min(1).max(200))
    .max(most, `Choose at most ${most}.`)
    .transform((all) => [...new Set(all)]);

const boardFields = z
  .object({ name: label, jobs: listOfNames(500), tags: listOfNames(50) })
  .refine(({ jobs, tags }) => jobs.length + tags.length > 0, {
    path: ['jobs'],
    message: 'Choose at least one job or tag.',
  });

type BoardFields = z.infer<typeof boardFields>;
export type BoardRow = typeof boards.$inferSelect & { linked: boolean };

export const boardsWhere = (tx: Transaction, { workspace }: Access, condition?: SQL): Promise<BoardRow[]> =>
  tx
    .select({ ...getTableColumns(boards), linked: sql<boolean>`${tokens.id} is not null` })
    .from(boards)
    .leftJoin(tokens, and(eq(tokens.workspaceId, boards.workspaceId), eq(tokens.id, boards.tokenId)))
    .where(and(eq(boards.workspaceId, workspace.id), condition))
    .orderBy(boards.name);

const thisBoard = ({ workspaceId, id }: BoardRow) => and(eq(boards.workspaceId, workspaceId), eq(boards.id, id));
const itsToken = ({ workspaceId, tokenId }: BoardRow) =>
  and(eq(tokens.workspaceId, workspaceId), eq(tokens.id, tokenId));
const tokenFor = ({ name, jobs, tags }: BoardFields) => ({ name: `Board: ${name}`, scope: { jobs, tags } });

async function issueToken(
  app: Pick<WorkspacesApp, 'clock' | 'vault'>,
  tx: Transaction,
  access: Access,
  board: BoardFields,
) {
  const { id, secret } = await createToken(tx, access, {
    ...tokenFor(board),
    role: 'STATUS',
    createdAt: app.clock.now(),
  });
  return { tokenId: id, sealedToken: app.vault.seal(secret) };
}

/** Newly chosen jobs must exist. A job that was deleted after it was chosen may stay in the list. */
async function checkFields(tx: Transaction, access: Access, fields: BoardFields, before?: BoardRow) {
  const [sameName] = await boardsWhere(tx, access, eq(boards.name, fields.name));
  if (sameName && sameName.id !== before?.id) throw conflict(`Another board is called "${fields.name}".`);
  const found = await tx
    .select({ name: jobs.name })
    .from(jobs)
    .where(and(liveJobsOf(access.workspace.id), inArray(jobs.name, fields.jobs)));
  const known = new Set([...found.map(({ name }) => name), ...(before?.jobs ?? [])]);
  const issues = fields.jobs.flatMap((name, index) =>
    known.has(name) ? [] : [{ path: `jobs.${index}`, message: `There is no job "${name}".` }],
  );
  if (issues.length > 0) throw badInput(issues);
}

export function createBoard(
  app: Pick<WorkspacesApp, 'clock' | 'vault'>,
  access: Access,
  given: unknown,
): Promise<BoardRow> {
  const fields = checked(boardFields, given);
  const workspaceId = access.workspace.id;
  return access.change({ action: 'createBoard', target: `board:${fields.name}` }, async (tx) => {
    await lockJobsAndScripts(tx, workspaceId);
    await checkFields(tx, access, fields);
    if ((await tx.$count(boards, eq(boards.workspaceId, workspaceId))) >= MOST_BOARDS) {
      throw limitExceeded(`A workspace has at most ${MOST_BOARDS} boards.`);
    }
    const row = { workspaceId, id: v7(), version: 1, ...fields, ...(await issueToken(app, tx, access, fields)) };
    await tx.insert(boards).values(row);
    return { ...row, linked: true };
  });
}

async function boardById(tx: Transaction, access: Access, id: string): Promise<BoardRow> {
  const [board] = isId(id) ? await boardsWhere(tx, access, eq(boards.id, id)) : [];
  if (!board) throw notFound('board', id);
  return board;
}

/** Returns the board with what `work` changed. */
async function changeBoard(
  access: Access,
  { action, id }: { action: string; id: string },
  work: (tx: Transaction, board: BoardRow) => Promise<Partial<BoardRow>>,
): Promise<BoardRow> {
  const { name } = await access.read((tx) => boardById(tx, access, id));
  return access.change({ action, target: `board:${name}` }, async (tx) => {
    await lockJobsAndScripts(tx, access.workspace.id);
    const board = await boardById(tx, access, id);
    return { ...board, ...(await work(tx, board)) };
  });
}

export const updateBoard = (access: Access, id: string, given: unknown, expectedVersion?: number | null) =>
  changeBoard(access, { action: 'updateBoard', id }, async (tx, board) => {
    checkVersion(`The board "${board.name}"`, board, expectedVersion);
    const fields = { ...checked(boardFields, given), version: board.version + 1 };
    await checkFields(tx, access, fields, board);
    await tx.update(boards).set(fields).where(thisBoard(board));
    await tx.update(tokens).set(tokenFor(fields)).where(itsToken(board));
    return fields;
  });

export const replaceLink = (app: Pick<WorkspacesApp, 'clock' | 'vault'>, access: Access, id: string) =>
  changeBoard(access, { action: 'replaceBoardLink', id }, async (tx, board) => {
    await tx.delete(tokens).where(itsToken(board));
    const token = await issueToken(app, tx, access, board);
    await tx.update(boards).set(token).where(thisBoard(board));
    return { ...token, linked: true };
  });

export const revokeLink = (access: Access, id: string) =>
  changeBoard(access, { action: 'revokeBoardLink', id }, async (tx, board) => {
    await tx.delete(tokens).where(itsToken(board));
    return { linked: false };
  });

export const deleteBoard = (access: Access, id: string) =>
  changeBoard(access, { action: 'deleteBoard', id }, async (tx, board) => {
    await tx.delete(tokens).where(itsToken(board));
    await tx.delete(boards).where(thisBoard(board));
    return { linked: false };
  });
