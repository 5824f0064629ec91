type Variables = Readonly<NodeJS.ProcessEnv>;

interface Environment {
  readonly file: string;
  /** As the config left them. */
  variables: Variables;
  /** The names that it read while it loaded. */
  readonly read: Set<string>;
}

/**
 * Gives each of several configs the variables that it would have alone, though each may load a
 * .env with the same names. Where a value could reach the wrong service, it throws.
 */
export class Environments {
  readonly #real = process.env;
  readonly #given: Variables = { ...process.env };
  readonly #all = new Map<string, Environment>();
  #current: Environment | undefined;

  constructor() {
    process.env = new Proxy(this.#real, {
      get: (real, name: string) => {
        if (this.#current) this.#current.read.add(name);
        else if (this.#isContested(name)) throw readLate(name);
        return real[name];
      },
      // Node's own object refuses a write whose receiver is the proxy.
      set: (real, name, value) => Reflect.set(real, name, value),
    });
  }

  /** Switches to the variables of a config, until the result is called. */
  enter(file: string): () => void {
    if (this.#current?.file === file) return () => {};
    const own = this.#all.get(file) ?? { file, variables: this.#given, read: new Set() };
    const outer = this.#current;
    if (outer) outer.variables = { ...this.#real };
    this.#all.set(file, (this.#current = own));
    this.#replace(own.variables);
    return () => {
      own.variables = { ...this.#real };
      this.#current = outer;
      const agreed = Object.entries(own.variables).filter(([name]) => !this.#isContested(name));
      this.#replace(outer?.variables ?? Object.fromEntries(agreed));
    };
  }

  /** A module runs once in a process, so one that two configs import sets or reads for the first alone. */
  checkLoaded(file: string): void {
    const own = this.#all.get(file)!;
    for (const earlier of this.#all.values()) {
      for (const [name, value] of Object.entries(earlier.variables)) {
        if (value === this.#given[name] || value === own.variables[name]) continue;
        const isSet = own.variables[name] !== this.#given[name];
        if (!isSet && own.read.has(name)) {
          throw new Error(
            `${file} reads ${name}, which only ${earlier.file} sets: a loader such as "dotenv/config" runs for the first config alone. ` +
              `If they share its file, add --env-file FILE. If not, call dotenv.config() in each config, or run the command for each alone.`,
          );
        }
        if (isSet && earlier.read.has(name) && !own.read.has(name)) {
          throw new Error(
            `${earlier.file} and ${file} set ${name} differently, and only the first reads it: a module that they share may keep that value for both. ` +
              `Read it in each config, remove it where it is unused, or run the command for each alone.`,
          );
        }
      }
    }
  }

  close(): void {
    process.env = this.#real;
  }

  #isContested(name: string): boolean {
    return new Set([...this.#all.values()].map(({ variables }) => variables[name])).size > 1;
  }

  #replace(variables: Variables): void {
    for (const name of Object.keys(this.#real)) if (!(name in variables)) delete this.#real[name];
    Object.assign(this.#real, variables);
  }
}

function readLate(name: string): Error {
  return new Error(
    `The configs set ${name} differently, and it was read after they had loaded, for one of them. ` +
      `Read it in each config and pass the value on, or run the command for each alone.`,
  );
}
