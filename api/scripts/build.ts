import { chmodSync, copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build, type Plugin, transform } from 'esbuild';
import base from '../../tsconfig.json';
import { packagePath } from '../src/package';
import { thirdPartyNotices } from './notices';

const inApi = (path: string) => packagePath(`api/${path}`);

/**
 * GraphQL types are named after their classes, which bundling may rename. Only their files keep names, since doing so
 * slows down the making of every closure.
 */
const keepTypeNames: Plugin = {
  name: 'keep-type-names',
  setup({ onLoad }) {
    onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const source = readFileSync(path, 'utf8');
      if (!/@(Object|Input|Interface)Type\(/.test(source)) return undefined;
      const { code } = await transform(source, { loader: 'ts', keepNames: true, tsconfigRaw: JSON.stringify(base) });
      return { contents: code };
    });
  },
};

rmSync(inApi('dist'), { recursive: true, force: true });

// Everything is bundled, so that the package has no dependencies and starts without searching for modules.
await build({
  entryPoints: [
    inApi('src/cli/belfry.ts'),
    inApi('src/jobs/reader-thread.ts'),
    inApi('src/workers/lease-thread.ts'),
    inApi('src/workers/processes/helper.js'),
  ],
  entryNames: '[name]',
  outdir: inApi('dist'),
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  legalComments: 'none',
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  define: { 'process.env.NODE_ENV': '"production"' },
  external: ['pg-native', 'class-validator'],
  plugins: [keepTypeNames],
});
chmodSync(inApi('dist/belfry.js'), 0o755);

await build({
  entryPoints: [inApi('graphiql/main.js')],
  outdir: inApi('dist/graphiql'),
  bundle: true,
  minify: true,
  legalComments: 'none',
});
copyFileSync(inApi('graphiql/index.html'), inApi('dist/graphiql/index.html'));
writeFileSync(inApi('dist/THIRD-PARTY-NOTICES.txt'), thirdPartyNotices());
