// The address holds all that is on a screen, so reload, Back and a shared link lose nothing.
// It reads #/SCREEN?NAME=VALUE, where a value is text, or JSON if it begins as JSON does.

import { useLayoutEffect, useState } from "./html.js";
import { edited } from "./values.js";

/** Browsers ignore a page that rewrites its address as often as a slider moves. */
const REWRITE_MS = 150;
const JSON_START = /^["[{]/;

const listeners = new Set();
let current = parse(location.hash);
let lastInput = null;
let unwritten = null;

function parse(hash) {
  const [screen, query] = hash.replace(/^#\/?/, "").split(/\?(.*)/s);
  const place = { screen };
  for (const [name, text] of new URLSearchParams(query)) {
    try {
      place[name] = JSON_START.test(text) ? JSON.parse(text) : text;
    } catch {
      place.damaged = "yes";
    }
  }
  return place;
}

export function link(screen, state = {}) {
  const written = (value) => (typeof value === "string" && !JSON_START.test(value) ? value : JSON.stringify(value));
  const query = new URLSearchParams(Object.entries(edited(state)).map(([name, value]) => [name, written(value)]));
  return `#/${screen}${query.size ? `?${query}` : ""}`;
}

const linkTo = ({ screen, ...state }) => link(screen, state);

function show(place) {
  current = place;
  for (const listener of listeners) listener(place);
}

function flush() {
  if (!unwritten) return;
  clearTimeout(unwritten);
  unwritten = null;
  history.replaceState(null, "", linkTo(current));
}

export const here = () => current;

/** The link to this screen with some of its state changed. */
export const linkHere = (changes) => linkTo({ ...current, ...changes });

/** With `replace`, Back skips the place that is left. */
export function go(href, { replace = false } = {}) {
  flush();
  lastInput = null;
  history[replace || href === location.hash ? "replaceState" : "pushState"](null, "", href);
  show(parse(href));
}

/** Changes some of the screen's state. One drag, or one spell of typing, is one step for Back. */
export function amend(changes, options) {
  const input = document.activeElement?.closest("input:not([type=checkbox]), textarea");
  const href = linkHere({ damaged: null, ...changes });
  if (input && input === lastInput && !options) {
    unwritten ??= setTimeout(flush, REWRITE_MS);
    return show(parse(href));
  }
  go(href, options);
  if (!options) lastInput = input;
}

export function useAddress() {
  const [, follow] = useState(current);
  useLayoutEffect(() => {
    listeners.add(follow);
    follow(current);
    return () => listeners.delete(follow);
  }, []);
  return current;
}

addEventListener("popstate", () => {
  clearTimeout(unwritten);
  unwritten = lastInput = null;
  show(parse(location.hash));
});
// Firefox settles which address to reload before it fires beforeunload.
for (const event of ["click", "keyup", "focusout", "beforeunload"]) addEventListener(event, flush, true);
