import { randomInt } from 'node:crypto';
import { type ContactProtocol, channels, contactPoints, notificationSettings } from '@belfry/db';
import { and, eq, gt, sql } from 'drizzle-orm';
import { HOUR } from '../../definition/duration';
import { checked } from '../../graphql/input';
import { badInput, conflict, forbidden } from '../../runtime/errors';
import type { Access } from '../../workspaces/access/access';
import type { AuditNote } from '../../workspaces/changes/targets';
import type { WorkspacesApp } from '../../workspaces/feature';
import { countTry, refundTry } from '../../workspaces/sign-in/tries';
import { emailAddress, phoneNumber } from '../channels/config';
import { attempt, notice, type Transport } from './attempt';
import { NO_CARRIER } from './destinations';

const CODE_MINUTES = 15;
const CODES_BY_ACCOUNT = { of: 'confirmation codes', most: 10, withinMs: HOUR };
const CODES_TO_ADDRESS = { of: 'confirmation codes to that address', most: 5, withinMs: HOUR };
const GUESSES = { of: 'wrong codes', most: 5, withinMs: CODE_MINUTES * 60_000 };

/** The caller's own contact point for a protocol that has one. */
function ownPoint({ workspace, actor }: Access, protocol: ContactProtocol) {
  if (actor.kind !== 'member') throw forbidden('Only a signed-in member has contact points.');
  if (protocol === 'INBOX') throw badInput({ path: 'protocol', message: 'The inbox needs no address.' });
  return {
    key: { workspaceId: workspace.id, userId: actor.id, protocol },
    where: and(
      eq(contactPoints.workspaceId, workspace.id),
      eq(contactPoints.userId, actor.id),
      eq(contactPoints.protocol, protocol),
    ),
    note: (action: string): AuditNote => ({ action, target: `member:${actor.name}`, part: protocol }),
  };
}

const signatureOf = (app: Pick<WorkspacesApp, 'vault'>, access: Access, code: string) =>
  app.vault.sign('contact code', `${access.actor.id} ${code}`);

async function transportFor(
  app: Pick<WorkspacesApp, 'settings' | 'vault'>,
  access: Access,
  type: keyof typeof NO_CARRIER,
): Promise<Transport> {
  const [carrier] = await access.read((tx) =>
    tx
      .select({ sealedConfig: channels.sealedConfig })
      .from(notificationSettings)
      .innerJoin(
        channels,
        and(eq(channels.workspaceId, access.workspace.id), sql`${channels.id} = (carriers ->> ${type})::uuid`),
      )
      .where(eq(notificationSettings.workspaceId, access.workspace.id)),
  );
  if (carrier) return { type, config: JSON.parse(app.vault.open(carrier.sealedConfig)) };
  if (type === 'EMAIL' && app.settings.smtpUrl) return { type };
  throw conflict(`${NO_CARRIER[type]} An admin can choose one on the Channels page.`);
}

/** Sends a code to the new address or number, which is not used until the code comes back. */
export async function proposeContact(app: WorkspacesApp, access: Access, protocol: ContactProtocol, given: string) {
  const { key, note } = ownPoint(access, protocol);
  const value = checked(protocol === 'EMAIL' ? emailAddress : phoneNumber, given, 'value');
  const transport = await transportFor(app, access, key.protocol);
  await countTry(app, CODES_BY_ACCOUNT, key.userId);
  await countTry(app, CODES_TO_ADDRESS, value.toLowerCase());

  const code = String(randomInt(1_000_000)).padStart(6, '0');
  const shown = protocol === 'PHONE' ? [...code].join(', ') : code;
  const text = `Your Belfry code is ${shown}. It is good for ${CODE_MINUTES} minutes. If you did not ask for it, ignore this.`;
  const message = { ...notice(app, access.workspace, 'Your Belfry confirmation code', text), recipients: [value] };
  const result = await attempt(app, access.workspace, transport, message);
  if (!result.sent) throw badInput({ path: 'value', message: `The code could not be sent. ${result.note}` });

  const set = {
    pendingValue: value,
    codeHash: signatureOf(app, access, code),
    codeExpiresAt: app.clock.now() + CODE_MINUTES * 60_000,
  };
  const target = [contactPoints.workspaceId, contactPoints.userId, contactPoints.protocol];
  await access.change(note('setContactPoint'), (tx) =>
    tx
      .insert(contactPoints)
      .values({ ...key, ...set })
      .onConflictDoUpdate({ target, set }),
  );
}

export async function confirmContact(
  app: Pick<WorkspacesApp, 'clock' | 'database' | 'vault'>,
  access: Access,
  protocol: ContactProtocol,
  code: string,
) {
  const { key, where, note } = ownPoint(access, protocol);
  await countTry(app, GUESSES, `${key.userId} ${protocol}`);
  const codeHash = signatureOf(app, access, code.replace(/[\s-]/g, ''));
  await access.change(note('confirmContactPoint'), async (tx) => {
    const confirmed = await tx
      .update(contactPoints)
      .set({ value: sql`pending_value`, pendingValue: null, codeHash: null, codeExpiresAt: null })
      .where(and(where, eq(contactPoints.codeHash, codeHash), gt(contactPoints.codeExpiresAt, app.clock.now())));
    if (confirmed.count === 0) throw badInput({ path: 'code', message: 'This code is wrong or has expired.' });
  });
  await refundTry(app, GUESSES, `${key.userId} ${protocol}`);
}

export async function removeContact(access: Access, protocol: ContactProtocol) {
  const { where, note } = ownPoint(access, protocol);
  await access.change(note('removeContactPoint'), (tx) => tx.delete(contactPoints).where(where));
}
