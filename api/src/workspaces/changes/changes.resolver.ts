import { Resolver } from 'type-graphql';
import { Stream } from '../../graphql/stream';
import { type Access, InWorkspace, Permit } from '../access/access';
import type { WorkspacesApp } from '../feature';

@Resolver()
export class ChangesResolver {
  constructor(private readonly app: WorkspacesApp) {}

  @Permit('read')
  @Stream(() => Boolean, {
    description:
      "Sends true at once, and then at most once a second: after each change that the caller's audit log shows, except those to runs, and when a silence starts or ends.",
  })
  workspaceChanged(@InWorkspace() access: Access) {
    return this.app.followChanges(access);
  }
}
