import { Args, Mutation, Query, Resolver } from 'type-graphql';
import type { RunsApp } from '../runs/feature';
import { Run } from '../runs/run.type';
import { type Access, InWorkspace, Permit } from '../workspaces/access/access';
import { applyControl, previewControl } from './apply';
import { ControlArgs, ControlPreview, ForceArgs, RerunArgs, RetryFailedArgs, RunArgs, TaskArgs } from './control.type';

const Control = (description: string) => Mutation(() => Run, { description });

/** The controls that take only `read` are open to a gate's approvers; `applyControl` asks `operate` of everyone else. */
@Resolver()
export class ControlResolver {
  constructor(private readonly app: RunsApp) {}

  @Permit('read')
  @Query(() => ControlPreview, { description: 'What a control would do. It is refused if the control does not fit.' })
  previewControl(@InWorkspace() access: Access, @Args(() => ControlArgs) args: ControlArgs) {
    return previewControl(this.app, access, args);
  }

  @Permit('operate')
  @Control('Lets running tasks finish, and starts no more.')
  pauseRun(@InWorkspace() access: Access, @Args(() => RunArgs) args: RunArgs) {
    return applyControl(this.app, access, { ...args, control: 'pause' });
  }

  @Permit('operate')
  @Control('Ends a pause. A blocked task still holds the run.')
  resumeRun(@InWorkspace() access: Access, @Args(() => RunArgs) args: RunArgs) {
    return applyControl(this.app, access, { ...args, control: 'resume' });
  }

  @Permit('operate')
  @Control('Stops its work, child runs included. Tasks with `when: always` still run, unless it is called again.')
  cancelRun(@InWorkspace() access: Access, @Args(() => RunArgs) args: RunArgs) {
    return applyControl(this.app, access, { ...args, control: 'cancel' });
  }

  @Permit('operate')
  @Control('Gives every failed or cancelled task another go.')
  retryFailed(@InWorkspace() access: Access, @Args(() => RetryFailedArgs) args: RetryFailedArgs) {
    return applyControl(this.app, access, { ...args, control: 'retryFailed' });
  }

  @Permit('operate')
  @Control('Starts a finished run over. It keeps its id and its earlier attempts.')
  rerun(@InWorkspace() access: Access, @Args(() => RerunArgs) args: RerunArgs) {
    return applyControl(this.app, access, { ...args, control: 'rerun', task: args.fromTask });
  }

  @Permit('read')
  @Control("Counts a failed task as a success. It takes an operator, or one of a gate's approvers.")
  forceSuccess(@InWorkspace() access: Access, @Args(() => ForceArgs) args: ForceArgs) {
    return applyControl(this.app, access, { ...args, control: 'forceSuccess' });
  }

  @Permit('operate')
  @Control('Starts what was held up by the tasks that were forced after the run had ended.')
  resumeFromForcedSuccess(@InWorkspace() access: Access, @Args(() => RunArgs) args: RunArgs) {
    return applyControl(this.app, access, { ...args, control: 'resumeFromForcedSuccess' });
  }

  @Permit('operate')
  @Control('Gives one task another go, with fresh retries.')
  retryTask(@InWorkspace() access: Access, @Args(() => TaskArgs) args: TaskArgs) {
    return applyControl(this.app, access, { ...args, control: 'retryTask' });
  }

  @Permit('operate')
  @Control('Drops a task, and what depends on it alone, without failing the run.')
  skipTask(@InWorkspace() access: Access, @Args(() => TaskArgs) args: TaskArgs) {
    return applyControl(this.app, access, { ...args, control: 'skipTask' });
  }

  @Permit('read')
  @Control("Releases a gate, or a task that is held after success. It takes an operator, or one of a gate's approvers.")
  approveTask(@InWorkspace() access: Access, @Args(() => TaskArgs) args: TaskArgs) {
    return applyControl(this.app, access, { ...args, control: 'approveTask' });
  }

  @Permit('read')
  @Control("Fails a blocked task, with no retry. It takes an operator, or one of a gate's approvers.")
  rejectTask(@InWorkspace() access: Access, @Args(() => TaskArgs) args: TaskArgs) {
    return applyControl(this.app, access, { ...args, control: 'rejectTask' });
  }
}
