import { ask, listed, named } from "./calling.js";
import { unsent } from "./error.js";
import type { Cancellable, ClientOptions, Connection, Credential, Disconnection, Link, LinkOptions } from "./types.js";

const CONNECTIONS = "/v1/tenants/{tenant}/connections";

/** Your customers' own accounts. Through a server, these need a token with the role `app`. */
export class Connections {
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  /** Lists a tenant's connections. */
  async list(tenant: string, options: Cancellable = {}): Promise<Connection[]> {
    return (await this.#ask<{ connections: Connection[] }>(`GET ${CONNECTIONS}`, tenant, {}, options)).connections;
  }

  /** Stores a credential that you already hold. */
  async connect(tenant: string, name: string, credential: Credential, options: Cancellable = {}): Promise<Connection> {
    return this.#ask(`PUT ${CONNECTIONS}/{name}`, tenant, { ...credential, name }, options);
  }

  /** Removes a connection, and revokes it where the provider can. */
  async disconnect(tenant: string, name: string, options: Cancellable = {}): Promise<Disconnection> {
    return this.#ask(`DELETE ${CONNECTIONS}/{name}`, tenant, { name }, options);
  }

  /** Makes a link at which the tenant connects their own account. */
  async link(tenant: string, name: string, options: LinkOptions): Promise<Link> {
    const fields = {
      name,
      return_to: named("return-to", options.returnTo),
      base_url: named("base-url", options.baseUrl),
      client_id: options.clientId,
      client_secret: options.clientSecret?.trim(),
      scopes: listed(options.scopes),
    };
    return this.#ask(`POST ${CONNECTIONS}/{name}/link`, tenant, fields, options);
  }

  /** Completes a link. `tenant` is who is signed in to your app, and `id` the `link` that their browser brought. */
  async confirm(tenant: string, id: string, options: Cancellable = {}): Promise<Connection> {
    return this.#ask("POST /v1/links/{id}/confirm", tenant, { id }, options);
  }

  #ask<Answer>(route: string, tenant: string, fields: object, options: Cancellable): Promise<Answer> {
    // With none, it would act on everyone's connections, or on the project's own.
    if (!tenant) throw unsent("validation", "tenant is empty");
    return ask(this.#options, route, { ...fields, tenant: named("tenant", tenant) }, options);
  }
}
