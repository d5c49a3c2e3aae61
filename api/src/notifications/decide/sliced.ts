/** Pure work that yields wherever it may be interrupted. A pacer runs it in the workspace's slices of the main thread. */
export type Sliced<T = void> = Generator<void, T, void>;
