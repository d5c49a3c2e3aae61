export * from './client';
export { completeDatabaseUrl } from './connection/environment';
export { agendaPool } from './connection/pools';
export * from './fragments';
export * from './migrate';
export * from './schema';
export * from './shapes';
