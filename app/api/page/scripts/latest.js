// Keeps a slow answer from overwriting a newer one.

/** Each `run` abandons the one before, whose `done` and `failed` are then never called. */
export class Latest {
  #controller;

  cancel() {
    this.#controller?.abort();
  }

  run(work, done, failed = () => {}) {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    return work(signal).then(
      (value) => signal.aborted || done(value),
      (error) => signal.aborted || failed(error),
    );
  }
}
