// The key that this tab works under.

import { useLayoutEffect, useState } from "./html.js";

const KEY = "cfaas.key";
const tabs = new BroadcastChannel("cfaas.session");
let changed = () => {};

export const session = {
  key: sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY),
  /** Whether the service ended it, and not the person. */
  refused: false,

  /** It outlives the tab only if `remember`. */
  begin(key, remember = false) {
    sessionStorage.removeItem(KEY);
    (remember ? localStorage : sessionStorage).setItem(KEY, key);
    Object.assign(session, { key, refused: false });
    changed(key);
  },

  /** In every tab that uses this key. */
  end({ refused = false } = {}) {
    const ending = { key: session.key, refused };
    tabs.postMessage(ending);
    leave(ending);
  },
};

function leave({ key, refused }) {
  if (!key || key !== session.key) return;
  sessionStorage.removeItem(KEY);
  if (localStorage.getItem(KEY) === key) localStorage.removeItem(KEY);
  Object.assign(session, { key: null, refused });
  changed(null);
}

tabs.onmessage = ({ data }) => leave(data);

export function useKey() {
  const [, setKey] = useState(session.key);
  useLayoutEffect(() => void (changed = setKey), []);
  return session.key;
}
