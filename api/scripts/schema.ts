import 'reflect-metadata';
import { writeFileSync } from 'node:fs';
import { lexicographicSortSchema, printSchema } from 'graphql';
import { resolvers } from '../src/cli/features';
import { createSchema } from '../src/server/schema';

const target = process.argv[2] ?? new URL('../schema.graphql', import.meta.url);
const schema = printSchema(lexicographicSortSchema(createSchema(resolvers)));
writeFileSync(target, `# Written by \`npm run generate\`. Do not edit.\n\n${schema}\n`);
