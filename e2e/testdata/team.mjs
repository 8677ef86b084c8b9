// @ts-check
// A team's OpenID provider: node team.mjs <module> <port> <the server's origin> [<options as JSON>].
// Its own pages take any login. Ada is in the group finance, and a refresh token works once.
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";

const [module, port, origin, options = "{}"] = process.argv.slice(2);
const { default: Provider } = await import(pathToFileURL(module).href);
/** @type {{host?: string, shape?: string, people?: Record<string, object>}} */
const { host = "127.0.0.1", shape, people } = JSON.parse(options);

const secret = "s3cret/+ :of the client";
const google = shape === "google";

/** What each provider says of a person. A claim that people sets to null is left out. */
function claims(/** @type {string} */ id) {
  const [email, groups] = [`${id}@example.com`, id === "ada" ? ["finance"] : []];
  const usual = {
    google: { email, email_verified: true, hd: "example.com" },
    entra: { email, xms_edov: true, preferred_username: email, tid: "7d3c1f52-0b6e-4a39-9c1d-5e8f2a6b4c70", groups },
  }[shape ?? ""] ?? { email, email_verified: true, groups };
  return Object.fromEntries(Object.entries({ sub: id, ...usual, ...people?.[id] }).filter(([, v]) => v !== null));
}

const provider = new Provider(`http://${host}:${port}`, {
  clients: [
    { client_id: "console", client_secret: secret, redirect_uris: [`${origin}/auth/callback`] },
    {
      client_id: "cli",
      ...(google
        ? { client_secret: "of the device", token_endpoint_auth_method: "client_secret_post" }
        : { token_endpoint_auth_method: "none" }),
      response_types: [],
      grant_types: ["refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
    },
  ],
  features: { deviceFlow: { enabled: true }, revocation: { enabled: true } },
  pkce: { required: () => true },
  claims: {
    openid: ["sub", "hd", "xms_edov", "tid", "preferred_username", "org", ...(shape ? ["groups"] : [])],
    email: ["email", "email_verified"],
    ...(shape ? {} : { groups: ["groups"] }),
  },
  conformIdTokenClaims: false, // so that the ID token has them
  findAccount: (/** @type {unknown} */ _, /** @type {string} */ id) => ({ accountId: id, claims: () => claims(id) }),
  rotateRefreshToken: true,
  // Only the device flow's token is brief, so a test meets exactly one expiry.
  ttl: { IdToken: (/** @type {any} */ ctx) => (ctx.oidc.params.grant_type.endsWith("device_code") ? 6 : 3600) },
});

let refreshes = 0;
provider.use(async (/** @type {any} */ ctx, /** @type {() => Promise<void>} */ next) => {
  if (ctx.path === "/refreshes") return void (ctx.body = String(refreshes));
  await next();
  if (ctx.oidc?.params?.grant_type === "refresh_token") refreshes++;
  if (typeof ctx.body !== "string") return;
  // The pages would fetch a font from the internet, and Chromium would log advice on their fields.
  ctx.body = ctx.body
    .replace(/@import url\([^)]*\);/g, "")
    .replace('name="login"', '$& autocomplete="username"')
    .replace('name="password"', '$& autocomplete="current-password"');
});
createServer(provider.callback()).listen(Number(port), "127.0.0.1");
