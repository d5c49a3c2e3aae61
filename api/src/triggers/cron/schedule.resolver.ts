import { Arg, Ctx, Int, Query, Resolver } from 'type-graphql';
import { cronProblem, scheduleOf } from '../../definition/cron';
import { unknownZone, zoneName } from '../../definition/zones';
import { bounded } from '../../graphql/input';
import { DateTime } from '../../graphql/scalars';
import type { RunsApp } from '../../runs/feature';
import { badInput } from '../../runtime/errors';
import { type Context, Permit } from '../../workspaces/access/access';
import { listSlots } from '../pieces';

const LONGEST_PREVIEW = 1000;

@Resolver()
export class ScheduleResolver {
  constructor(private readonly app: RunsApp) {}

  @Permit('signedIn')
  @Query(() => [DateTime], {
    description: 'The slots that the scheduler would fire later than `after`, or than now.',
  })
  schedulePreview(
    @Arg('cron', () => String) cron: string,
    @Arg('timezone', () => String, { defaultValue: 'UTC' }) timezone: string,
    @Arg('after', () => DateTime, { nullable: true }) after: number | null | undefined,
    @Arg('count', () => Int, { defaultValue: 10 }) count: number,
    @Ctx() context: Context,
  ): Promise<number[]> {
    bounded('count', count, LONGEST_PREVIEW, 0);
    const zone = zoneName(timezone);
    if (zone === null) throw badInput({ path: 'timezone', message: unknownZone(timezone) });
    const message = cronProblem(cron, zone);
    if (message) throw badInput({ path: 'cron', message });
    return listSlots(this.app.meter, context.account(), scheduleOf(cron, zone), [
      after ?? this.app.clock.now(),
      Infinity,
      count,
    ]);
  }
}
