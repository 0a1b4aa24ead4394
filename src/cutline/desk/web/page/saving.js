// The open photo's edits on their way to the server: one request at a time, and none lost.

import { takeRows } from "./photos.js";
import { ask } from "./server.js";

const PAUSE_MILLISECONDS = 40;
const RETRY_MILLISECONDS = 2000;

export class Saver {
  unsaved = {};
  theirs = null; // what another window saved first
  failure = null;
  #sending = null;
  #timer;

  constructor(photo, onNews) {
    Object.assign(this, { photo, onNews });
  }

  get isSaved() {
    return !Object.keys(this.unsaved).length;
  }

  change(changes) {
    Object.assign(this.unsaved, changes);
    this.#timer ??= setTimeout(() => this.flush(), PAUSE_MILLISECONDS);
    this.onNews();
  }

  // Resolves to whether everything is saved.
  flush() {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#sending ??= this.#send().finally(() => (this.#sending = null));
    return this.#sending;
  }

  // What is being typed keeps the revision that it began from, so that a clash is noticed.
  take(photo) {
    if (!this.isSaved || photo.revision < this.photo.revision) return;
    if (photo.revision === this.photo.revision && photo.tick < this.photo.tick) return;
    this.photo = photo;
    this.onNews();
  }

  settle(keepsMine) {
    [this.photo, this.theirs] = [this.theirs, null];
    if (!keepsMine) this.unsaved = {};
    this.onNews();
    return this.flush();
  }

  discard() {
    [this.unsaved, this.failure] = [{}, null];
    this.onNews();
  }

  async #send() {
    while (!this.isSaved && !this.theirs) {
      const [changes, { key, revision }] = [{ ...this.unsaved }, this.photo];
      try {
        this.photo = await ask("edit", { key, revision, changes });
        for (const name in changes) if (this.unsaved[name] === changes[name]) delete this.unsaved[name];
        this.failure = null;
        takeRows({ [key]: this.photo });
      } catch (failure) {
        this.theirs = failure.isConflict ? await ask("photo", { key }).catch(() => null) : null;
        this.failure = this.theirs ? null : failure;
        if (!this.theirs) this.#timer ??= setTimeout(() => this.flush(), RETRY_MILLISECONDS);
        break;
      } finally {
        this.onNews();
      }
    }
    return this.isSaved;
  }
}
