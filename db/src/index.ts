export { afterCommit, beforeCommit, type Queryable, type Transaction } from './after-commit';
export * from './client';
export { completeDatabaseUrl } from './connection/environment';
export { agendaPool } from './connection/pools';
export * from './fragments';
export * from './migrate';
export * from './schema';
export * from './shapes';
export { mergeClosedWriters, storedBytesOf } from './stored-bytes';
