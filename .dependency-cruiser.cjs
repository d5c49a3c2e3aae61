/** The folders of api/src, lowest first. */
const LAYERS = [
  'runtime',
  'definition',
  'engine',
  'outbound',
  'graphql',
  'events',
  'workspaces',
  'jobs',
  'runs',
  'controls',
  'workers',
  'triggers',
  'notifications',
  'overview',
  'boards',
  'upkeep',
  'server',
  'cli',
];

const rule = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    ...LAYERS.slice(0, -1).map((layer, index) =>
      rule(
        `${layer}-imports-only-downward`,
        { path: `^api/src/${layer}/` },
        { path: `^api/src/(${LAYERS.slice(index + 1).join('|')})/` },
      ),
    ),
    rule('every-folder-is-a-layer', { path: '^api/src/[^/]+/', pathNot: `^api/src/(${LAYERS.join('|')})/` }, {}),
    rule(
      'definition-and-engine-are-pure',
      { path: '^api/src/(definition|engine)/' },
      { path: '^(api/src/runtime/(?!errors)|db/)', dependencyTypesNot: ['type-only'] },
    ),
    rule('no-circles', {}, { circular: true }),
    rule('db-stands-alone', { path: '^db/' }, { path: '^(api|web|e2e)/' }),
    rule('web-uses-only-the-api', { path: '^web/' }, { path: '^(api|db|e2e)/' }),
  ],
  options: {
    exclude: { path: ['node_modules', '\\.test\\.ts$'] },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'default'] },
  },
};
