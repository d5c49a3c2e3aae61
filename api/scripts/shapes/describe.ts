import ts from 'typescript';

/** The types that each field may have, by its path: `"stopping.outcome": "'cancel' | 'fail'"`. */
export type Fields = Record<string, string>;
export type Shapes = Record<string, { version: number; fields: Fields }>;

const isLiteral = (type: ts.Type): boolean =>
  type.isUnion() ? type.types.every(isLiteral) : (type.flags & ts.TypeFlags.Literal) !== 0;
const isObject = (type: ts.Type) => type.isIntersection() || (type.flags & ts.TypeFlags.Object) !== 0;

function fieldsOf(checker: ts.TypeChecker, root: ts.Type): Fields {
  const fields: Fields = {};
  const textOf = (type: ts.Type) => checker.typeToString(type).replaceAll('"', "'");
  const alternativesOf = (type: ts.Type) => (type.isUnion() ? type.types : [type]);
  const typeOf = (object: ts.Type, name: string) => {
    const property = object.getProperty(name);
    return property && checker.getTypeOfSymbol(property);
  };

  /** What tells one object of a union from the others, such as `type='held'`. */
  function labelOf(object: ts.Type, index: number) {
    for (const name of ['type', 'kind']) {
      const tag = typeOf(object, name);
      if (tag && isLiteral(tag)) return `${name}=${alternativesOf(tag).map(textOf).sort().join()}`;
    }
    return String(index);
  }

  function visitObject(object: ts.Type, path: string, ancestors: ts.Type[]) {
    if (checker.isTupleType(object) || checker.isArrayType(object)) {
      for (const [index, item] of checker.getTypeArguments(object as ts.TypeReference).entries())
        visit(item, `${path}[${checker.isTupleType(object) ? index : ''}]`, ancestors);
      return;
    }
    for (const { type } of checker.getIndexInfosOfType(object)) visit(type, `${path}.*`, ancestors);
    for (const property of object.getProperties())
      visit(checker.getTypeOfSymbol(property), `${path}.${property.name}`, ancestors);
  }

  function visit(type: ts.Type, path: string, ancestors: ts.Type[]) {
    const alternatives = alternativesOf(type);
    const isUsersJson = alternatives.some((one) => one.getStringIndexType()?.aliasSymbol?.name === 'Json');
    if (isUsersJson || ancestors.includes(type) || type.symbol?.name === 'Map') {
      fields[path] = alternatives.some((one) => one.flags & ts.TypeFlags.Undefined) ? 'json | undefined' : 'json';
      return;
    }
    const names = alternatives.map((one) =>
      isObject(one) ? (checker.isArrayLikeType(one) ? 'list' : 'object') : textOf(one),
    );
    fields[path] = [...new Set(names)].sort().join(' | ');
    const objects = alternatives.filter(isObject);
    for (const [index, object] of objects.entries())
      visitObject(object, objects.length > 1 ? `${path}(${labelOf(object, index)})` : path, [...ancestors, type]);
  }

  visit(root, '$', []);
  return Object.fromEntries(Object.entries(fields).sort(([one], [other]) => (one < other ? -1 : 1)));
}

/** Finds each call of `storedShape` in the files, and lists the fields of the type that it is given. */
export function describeShapes(files: string[]): Shapes {
  const program = ts.createProgram(files, {
    strict: true,
    target: ts.ScriptTarget.ES2023,
    module: ts.ModuleKind.Preserve,
    types: [],
  });
  const checker = program.getTypeChecker();
  const shapes: Shapes = {};
  function search(node: ts.Node) {
    if (ts.isCallExpression(node) && ts.isIdentifier(node.expression) && node.expression.text === 'storedShape') {
      const [[name], [type] = []] = [node.arguments, node.typeArguments];
      if (!name || !ts.isStringLiteral(name) || !type || name.text in shapes)
        throw new Error(`Give this shape a type and a name of its own: ${node.getText()}`);
      shapes[name.text] = {
        version: node.arguments.length,
        fields: fieldsOf(checker, checker.getTypeFromTypeNode(type)),
      };
    }
    ts.forEachChild(node, search);
  }
  for (const file of files) program.getSourceFile(file)?.forEachChild(search);
  return shapes;
}
