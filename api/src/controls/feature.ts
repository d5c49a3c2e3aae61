import type { ClassType } from 'type-graphql';
import { tendChildren } from '../runs/children/manager';
import type { RunsApp } from '../runs/feature';
import { ControlResolver } from './control.resolver';
import { RunControlFields, TaskControlFields } from './fields.resolver';

export interface ControlsApp extends RunsApp {}

export function withControls(app: RunsApp): ControlsApp {
  tendChildren(app);
  return app;
}

export const controlResolvers: ClassType[] = [ControlResolver, RunControlFields, TaskControlFields];
