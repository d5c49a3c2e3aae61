import type { Resolvers } from '../graphql/resolvers';
import type { RunsApp } from '../runs/feature';
import { ControlResolver } from './control.resolver';
import { RunControlFields, TaskControlFields } from './fields.resolver';

export const controlResolvers: Resolvers<RunsApp> = [ControlResolver, RunControlFields, TaskControlFields];
