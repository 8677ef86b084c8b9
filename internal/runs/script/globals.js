// What a script's writer expects of a browser or of Node, as far as it needs nothing from outside.
(() => {
  "use strict";
  const { parseURL } = globalThis;
  delete globalThis.parseURL;

  const bytesOf = (text) => Uint8Array.from(text, (letter) => letter.charCodeAt(0));
  const textOf = (bytes) => Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");

  function btoa(value) {
    if (/[^\0-\xff]/.test(value)) {
      throw new TypeError("btoa takes only Latin-1; use new TextEncoder().encode(text).toBase64()");
    }
    return bytesOf(String(value)).toBase64();
  }
  const atob = (value) => textOf(Uint8Array.fromBase64(String(value)));

  class TextEncoder {
    encode(text = "") {
      return bytesOf(unescape(encodeURIComponent(String(text).toWellFormed())));
    }
  }

  class TextDecoder {
    decode(bytes = []) {
      return decodeURIComponent(escape(textOf(new Uint8Array(bytes))));
    }
  }

  function clone(value, seen) {
    if (typeof value === "function" || typeof value === "symbol") throw new TypeError("it cannot be cloned");
    if (typeof value !== "object" || value === null) return value;
    if (seen.has(value)) return seen.get(value);
    if (value instanceof Date || value instanceof RegExp || ArrayBuffer.isView(value)) {
      return new value.constructor(value);
    }
    const Kind = [Array, Map, Set].find((kind) => value instanceof kind) ?? Object;
    const copy = new Kind();
    seen.set(value, copy);
    if (Kind === Map) value.forEach((item, key) => copy.set(clone(key, seen), clone(item, seen)));
    else if (Kind === Set) value.forEach((item) => copy.add(clone(item, seen)));
    else for (const [key, item] of Object.entries(value)) copy[key] = clone(item, seen);
    return copy;
  }

  const hex = (digits) => Array.from({ length: digits }, () => Math.floor(Math.random() * 16).toString(16)).join("");
  const randomUUID = () =>
    `${hex(8)}-${hex(4)}-4${hex(3)}-${"89ab"[Math.floor(Math.random() * 4)]}${hex(3)}-${hex(12)}`;

  const encodeField = (text) =>
    encodeURIComponent(text)
      .replace(/[!'()~]/g, (letter) => "%" + letter.charCodeAt(0).toString(16).toUpperCase())
      .replaceAll("%20", "+");
  const decodeField = (text) => text.replaceAll("+", " ").replace(/(%[0-9a-f]{2})+/gi, decodeURIComponent);

  class URLSearchParams {
    #pairs;
    constructor(from = "") {
      if (typeof from === "string") {
        const fields = from.replace(/^\?/, "").split("&").filter(Boolean);
        from = fields.map((field) => /^([^=]*)=?(.*)$/s.exec(field).slice(1).map(decodeField));
      }
      this.#pairs = Array.from(from[Symbol.iterator] ? from : Object.entries(from), (pair) => pair.map(String));
    }
    get size() { return this.#pairs.length; }
    getAll(name) { return this.#pairs.filter(([key]) => key === name).map(([, value]) => value); }
    get(name) { return this.getAll(name)[0] ?? null; }
    has(name) { return this.getAll(name).length > 0; }
    append(name, value) { this.#pairs.push([String(name), String(value)]); }
    delete(name) { this.#pairs = this.#pairs.filter(([key]) => key !== name); }
    set(name, value) {
      const first = this.#pairs.findIndex(([key]) => key === name);
      this.delete(name);
      this.#pairs.splice(first < 0 ? this.size : first, 0, [String(name), String(value)]);
    }
    forEach(visit) { this.#pairs.forEach(([key, value]) => visit(value, key, this)); }
    entries() { return this.#pairs.values(); }
    keys() { return this.entries().map(([key]) => key); }
    values() { return this.entries().map(([, value]) => value); }
    [Symbol.iterator]() { return this.entries(); }
    toString() { return this.#pairs.map((pair) => pair.map(encodeField).join("=")).join("&"); }
  }

  class URL {
    #written;
    constructor(text, base = "") {
      const parts = JSON.parse(parseURL(String(text), String(base)));
      if (!parts) throw new TypeError("Invalid URL: " + text);
      Object.assign(this, parts, { hash: parts.hash && "#" + parts.hash });
    }
    static canParse(text, base = "") { return parseURL(String(text), String(base)) !== "null"; }
    // A query keeps its spelling until its fields are changed.
    get search() {
      const fields = String(this.searchParams);
      const query = fields === String(new URLSearchParams(this.#written)) ? this.#written : fields;
      return query && "?" + query;
    }
    set search(text) {
      this.#written = String(text).replace(/^\?/, "");
      this.searchParams = new URLSearchParams(this.#written);
    }
    get host() { return this.port ? `${this.hostname}:${this.port}` : this.hostname; }
    get origin() { return this.host ? `${this.protocol}//${this.host}` : "null"; }
    get href() {
      const user = this.username && this.username + (this.password && ":" + this.password) + "@";
      return this.protocol + (this.host && "//" + user + this.host) + this.pathname + this.search + this.hash;
    }
    toString() { return this.href; }
    toJSON() { return this.href; }
  }

  Object.assign(globalThis, {
    btoa, atob, TextEncoder, TextDecoder, URL, URLSearchParams,
    crypto: { randomUUID },
    structuredClone: (value) => clone(value, new Map()),
    queueMicrotask: (run) => void Promise.resolve().then(() => run()),
  });
})();
