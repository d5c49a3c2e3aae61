import { readdirSync, readFileSync } from 'node:fs';
import { buildSchema, parse, TypeInfo, visit, visitWithTypeInfo } from 'graphql';
import { expect, test } from 'vitest';
import { fieldsChangedBy, topFieldsOf } from './subjects';

const source = new URL('..', import.meta.url);
const schema = buildSchema(readFileSync(new URL('../../api/schema.graphql', source), 'utf8'));
const documents = readdirSync(source, { recursive: true })
  .filter((file) => /(?<!\.test|\.d)\.tsx?$/.test(file))
  .flatMap((file) =>
    [...readFileSync(new URL(file, source), 'utf8').matchAll(/graphql\(\s*`([^`]+)`/g)].map(([, text]) => ({
      file,
      document: parse(text),
    })),
  );

test('every selection of something that has an id asks for it, or the cache would hold two copies', () => {
  const lacking = [];
  const types = new TypeInfo(schema);
  for (const { file, document } of documents) {
    const SelectionSet = ({ selections }) => {
      const type = types.getParentType();
      // A fragment is checked where it is declared.
      const hasId = selections.some(({ kind, name }) => kind === 'FragmentSpread' || name.value === 'id');
      if (type.name !== 'Workspace' && type.getFields().id && !hasId) lacking.push(`${file}: ${type.name}`);
    };
    visit(document, visitWithTypeInfo(types, { SelectionSet }));
  }
  expect(documents.length).toBeGreaterThan(100);
  expect(lacking).toEqual([]);
});

test('every mutation has a subject, except those that leave the page', () => {
  const without = documents
    .filter(
      ({ document }) => document.definitions[0].operation === 'mutation' && fieldsChangedBy(document).length === 0,
    )
    .flatMap(({ document }) => topFieldsOf(document));
  expect(without.sort()).toEqual(['acceptInvitation', 'createPasswordResetLink', 'createWorkspace']);
});
