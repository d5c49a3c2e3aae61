import type { Transaction } from '@belfry/db';
import { Field, FieldResolver, ObjectType, Resolver, Root } from 'type-graphql';
import { DateTime } from '../../graphql/scalars';
import type { JobsApp } from '../../jobs/feature';
import { Run } from '../../runs/run.type';
import { type Access, ParentAccess } from '../../workspaces/access/access';
import { forecastsOf, readForecastData } from './forecasts';

@ObjectType({
  description: "From its job's recent durations and what is left of its critical path, upstream jobs included.",
})
class Forecast {
  @Field(() => DateTime, { nullable: true, description: 'Null with too little history.' }) finishAt!: number | null;
  @Field(() => String, { nullable: true, description: 'Why there is no prediction, or what it assumes.' })
  reason!: string | null;
}

@Resolver(() => Run)
export class ForecastResolver {
  constructor(private readonly app: Pick<JobsApp, 'clock' | 'jobs' | 'meter'>) {}

  private readonly ofRuns = async (tx: Transaction, runs: readonly Run[], { workspace }: Access) => {
    // Not awaited, so that the transaction gives its connection back before another is waited for.
    const shared = { forecasts: forecastsOf(this.app, await readForecastData(tx, workspace.id, runs)) };
    shared.forecasts.catch(() => {});
    return runs.map(() => shared);
  };

  @FieldResolver(() => Forecast, { nullable: true, description: 'When it should finish. Null once it has ended.' })
  async forecast(@Root() run: Run, @ParentAccess() access: Access) {
    if (run.endedAt !== null) return null;
    const { forecasts } = await access.loader(this.ofRuns).load(run);
    return (await forecasts).get(run.id) ?? null;
  }
}
