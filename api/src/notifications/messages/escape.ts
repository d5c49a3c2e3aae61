const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&apos;' };
const entity = (character: string) => ENTITIES[character] ?? character;

export const escapeSlack = (text: string) => text.replace(/[&<>]/g, entity);

export const escapeXml = (text: string) => text.replace(/[&<>"']/g, entity).replace(/[\uFFFE\uFFFF]/g, '');

export const escapeMarkdown = (text: string) => text.replace(/[\\*_~`|<>#[\]]/g, '\\$&');

/** For services that have no way to escape text: a zero-width space breaks up `<at>`, `@all` and `{{DATE()}}`. */
export const disarm = (text: string) => text.replace(/[<@]|\{(?=\{)/g, '$&\u200B');
