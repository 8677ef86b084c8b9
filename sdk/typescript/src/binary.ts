import { createRequire } from "node:module";

/** Chooses the errand to run: the client's `binary`, `$ERRAND_BIN`, the packaged one, or the one on the `PATH`. */
export function chooseBinary(binary: string | undefined): string {
  return binary ?? (process.env.ERRAND_BIN || packaged() || "errand");
}

function packaged(): string | undefined {
  const file = process.platform === "win32" ? "errand.exe" : "errand";
  try {
    return createRequire(import.meta.url).resolve(`errand-bin-${process.platform}-${process.arch}/${file}`);
  } catch { // it is not installed, or a bundler has left this module with no address
    return undefined;
  }
}
