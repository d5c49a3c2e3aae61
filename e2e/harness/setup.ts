import 'reflect-metadata';
import { afterAll } from 'vitest';
import { cleanUp } from './cleanup';

// Servers, workers and commands in this process must not use the machine's proxy. Only npm, which a test runs, still does.
for (const [name, value] of Object.entries(process.env)) {
  if (!/^(https?|all|no)_proxy$/i.test(name)) continue;
  delete process.env[name];
  const setting = { http_proxy: 'proxy', https_proxy: 'https_proxy', no_proxy: 'noproxy' }[name.toLowerCase()];
  if (setting) process.env[`npm_config_${setting}`] ??= value;
}

afterAll(cleanUp);
