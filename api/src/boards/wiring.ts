import type { Resolvers } from '../graphql/resolvers';
import type { WorkspacesApp } from '../workspaces/feature';
import { BoardListResolver, BoardResolver } from './board.resolver';
import { BoardViewResolver } from './view.resolver';

export const boardResolvers: Resolvers<WorkspacesApp> = [BoardListResolver, BoardResolver, BoardViewResolver];
