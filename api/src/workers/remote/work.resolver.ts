import { Arg, Ctx, ID, Int, Mutation, Resolver } from 'type-graphql';
import { checked } from '../../graphql/input';
import { JsonScalar } from '../../graphql/scalars';
import { Stream } from '../../graphql/stream';
import { type Context, Permit } from '../../workspaces/access/access';
import type { WorkersApp } from '../feature';
import { type Delivery, heartbeatState, hello, progress, type Receipt } from './protocol';

const accessOf = (context: Context) => context.access(context.tokenWorkspaceId);

@Resolver()
export class WorkResolver {
  constructor(private readonly app: Pick<WorkersApp, 'outsideWorkers'>) {}

  @Permit('work')
  @Stream(() => JsonScalar, { description: 'For `belfry worker`: joins, and gets attempts to start and to stop.' })
  work(@Ctx() context: Context, @Arg('hello', () => JsonScalar) given: unknown): Promise<AsyncIterable<Delivery>> {
    return this.app.outsideWorkers.join(accessOf(context), checked(hello, given));
  }

  @Permit('work')
  @Mutation(() => [Number], { nullable: 'items', description: 'For `belfry worker`: stores logs and results.' })
  reportWork(
    @Ctx() context: Context,
    @Arg('worker', () => ID) worker: string,
    @Arg('progress', () => JsonScalar) given: unknown,
  ): Promise<Receipt[]> {
    return this.app.outsideWorkers.sessionOf(accessOf(context), worker).report(checked(progress, given, 'progress'));
  }

  @Permit('work')
  @Mutation(() => Int, { description: 'For `belfry worker`: renews its lease, and answers how many attempts it has.' })
  workerHeartbeat(
    @Ctx() context: Context,
    @Arg('worker', () => ID) worker: string,
    @Arg('state', () => String) state: string,
  ): Promise<number> {
    return this.app.outsideWorkers
      .sessionOf(accessOf(context), worker)
      .heartbeat(checked(heartbeatState, state, 'state'));
  }
}
