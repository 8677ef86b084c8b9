export { Errand } from "./client.js";
export type { Connections } from "./connections.js";
export { ErrandError } from "./error.js";
export type * from "./records.js";
export type * from "./simulation.js";
export type * from "./toolset.js";
export type * from "./typed.js";
export type * from "./types.js";
