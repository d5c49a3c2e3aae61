/** Resolver classes whose constructors ask for no more than `App` has. */
export type Resolvers<App> = readonly (new (app: App) => object)[];
