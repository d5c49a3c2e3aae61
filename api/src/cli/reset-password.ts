import { connect } from '@belfry/db';
import { checked } from '../graphql/input';
import { SYSTEM, writeAudit } from '../workspaces/changes/audit';
import { accountEmail } from '../workspaces/label';
import { instanceAdministrator } from '../workspaces/members/people';
import { handOutResetToken, resetLinkOf } from '../workspaces/sign-in/reset-links';
import { type Flags, publicUrl, readConfig } from './config';
import { reachDatabase } from './storage';

/** Prints a link that sets the password of this address, or else of the administrator. */
export async function resetPassword(address: string | undefined, flags: Flags): Promise<void> {
  const config = readConfig(flags);
  const given = address && checked(accountEmail, address, 'email');
  const { url, stop } = await reachDatabase(config);
  const database = connect(url);
  try {
    const email = given || (await instanceAdministrator(database.db))?.email;
    if (!email) throw new Error('There is no administrator yet. "belfry start" prints the link that creates one.');
    const token = await handOutResetToken(database.db, email, (tx, workspaceId, note) =>
      writeAudit(tx, workspaceId, SYSTEM, Date.now(), note),
    );
    const link = resetLinkOf(publicUrl(config.settings), token);
    console.log(`Open this link within an hour to choose a new password for ${email}:\n\n  ${link}\n`);
  } finally {
    await database.close();
    await stop();
  }
}
