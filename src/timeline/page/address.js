// The address after the `#`, which says where the user stands: `step=17&cause=off&filter=stack`.

/** A longer execution opens with its cause alone. */
const SHORT_EXECUTION = 40;
/** Browsers refuse a page that changes its address much more often than this, in milliseconds. */
const ADDRESS_PAUSE = 350;
const opensOnCause = !passes && stepCount > SHORT_EXECUTION;
const opensOn = moments.find((moment) => moment.culprit) ?? moments.at(passes ? 0 : -1);

class Address {
  #gesture = null;
  #writtenAt = -Infinity;
  #timer;
  #pending = null;

  /** The view that it names. What it leaves out, or gets wrong, is as the page opens. */
  read() {
    this.#pending = this.#gesture = null;
    const keys = new URLSearchParams(location.hash.slice(1));
    const named = /^\d+$/.test(keys.get("step")) && moments[Number(keys.get("step"))];
    return {
      moment: named || opensOn,
      causeOnly: keys.has("cause") ? !passes && keys.get("cause") === "only" : opensOnCause,
      filter: keys.get("filter") ?? "",
    };
  }

  /** Names a view. Back undoes a jump, or a whole run of one `gesture`, such as stepping or typing. */
  write({ moment, causeOnly, filter }, gesture) {
    const keys = new URLSearchParams({ step: moment.index });
    if (causeOnly !== opensOnCause) keys.set("cause", causeOnly ? "only" : "off");
    if (filter) keys.set("filter", filter);
    const hash = `#${keys}`;
    if (gesture && gesture === this.#gesture) {
      this.#pending = hash;
      clearTimeout(this.#timer);
      const wait = this.#writtenAt + ADDRESS_PAUSE - performance.now();
      this.#timer = setTimeout(() => this.#flush(), Math.max(wait, 0));
      return;
    }
    this.#flush();
    if (hash === location.hash) return;
    this.#gesture = gesture;
    history.pushState(null, "", hash);
  }

  #flush() {
    if (this.#pending === null) return;
    history.replaceState(null, "", this.#pending);
    [this.#pending, this.#writtenAt] = [null, performance.now()];
  }
}

