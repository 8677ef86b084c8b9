import { type Command, run } from "./command.js";
import { unsent } from "./error.js";
import { stringify } from "./json.js";
import type { Cancellable, ClientOptions, Connection, Credential, Disconnection, Link, LinkOptions } from "./types.js";

/** Your customers' own accounts. Through a server, these need a token with the role `app`. */
export class Connections {
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  /** Lists a tenant's connections. */
  async list(tenant: string, options: Cancellable = {}): Promise<Connection[]> {
    return ((await this.#run(tenant, { words: ["list"] }, options)) as { connections: Connection[] }).connections;
  }

  /** Stores a credential that you already hold. */
  async connect(tenant: string, name: string, credential: Credential, options: Cancellable = {}): Promise<Connection> {
    const command = { words: ["connect"], flags: { stdin: true }, operands: [name], input: stringify(credential) };
    return (await this.#run(tenant, command, options)) as Connection;
  }

  /** Removes a connection, and revokes it where the provider can. */
  async disconnect(tenant: string, name: string, options: Cancellable = {}): Promise<Disconnection> {
    return (await this.#run(tenant, { words: ["disconnect"], operands: [name] }, options)) as Disconnection;
  }

  /** Makes a link at which the tenant connects their own account. */
  async link(tenant: string, name: string, options: LinkOptions): Promise<Link> {
    const { returnTo, baseUrl, clientId, clientSecret = "", scopes } = options;
    const flags = { "return-to": returnTo, "base-url": baseUrl, "client-id": clientId, scope: scopes, stdin: true };
    return (await this.#run(tenant, { words: ["link"], flags, operands: [name], input: clientSecret }, options)) as Link;
  }

  /** Completes a link. `tenant` is who is signed in to your app, and `id` the parameter `link` that their browser brought. */
  async confirm(tenant: string, id: string, options: Cancellable = {}): Promise<Connection> {
    return (await this.#run(tenant, { words: ["confirm"], operands: [id] }, options)) as Connection;
  }

  async #run(tenant: string, command: Command, options: Cancellable): Promise<object> {
    // With no flag, the command would act on everyone's connections, or on the project's own.
    if (!tenant) throw unsent("validation", "tenant is empty");
    const whole = { ...command, words: ["auth", ...command.words], flags: { ...command.flags, tenant } };
    return (await run(this.#options, whole, options)).value;
  }
}
