export { WorkspacesPage as default } from '@/features/usage/workspaces-page';

export const metadata = { title: 'All workspaces' };
