export * from './agenda-pool';
export * from './client';
export * from './fragments';
export * from './migrate';
export * from './schema';
export * from './shapes';
