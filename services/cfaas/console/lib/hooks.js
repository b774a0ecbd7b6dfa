// State that comes from the server.

import { pause } from "./api.js";
import { useEffect, useRef, useState } from "./html.js";
import { language } from "./i18n.js";
import { canonical } from "./values.js";

const PAUSE_MS = 60;

/**
 * The result of `load`, run again when `inputs` or the language change. It is `busy` from the very
 * render in which they change, and the value of earlier inputs stays until the next one comes.
 * One load runs at a time and only the newest inputs wait, so a dragged slider cannot flood.
 */
export function useLoaded(load, inputs) {
  const [state, setState] = useState({});
  const [round, setRound] = useState(0);
  const queue = useRef(Promise.resolve());
  const key = canonical([inputs, language, round]);
  useEffect(() => {
    let wanted = true;
    queue.current = queue.current.then(async () => {
      if (!wanted) return;
      try {
        setState({ key, value: await load(() => wanted) });
      } catch (error) {
        if (wanted) setState({ key, error });
      }
      await pause(PAUSE_MS);
    });
    return () => (wanted = false);
  }, [key]);
  const busy = state.key !== key;
  return { value: state.value, error: busy ? undefined : state.error, busy, reload: () => void setRound((count) => count + 1) };
}

/** Something that a person sets off: `run(work)`, then `busy`, and `value` or `error`. The latest run counts. */
export function useAction() {
  const [state, setState] = useState({});
  const latest = useRef(0);
  async function run(work) {
    const turn = ++latest.current;
    setState({ busy: true });
    const ended = await (async () => work())().then((value) => ({ value }), (error) => ({ error }));
    if (turn === latest.current) setState(ended);
  }
  function clear() {
    latest.current++;
    setState({});
  }
  return { ...state, run, clear };
}

/** A submit handler that passes on the form's fields that are filled in, trimmed. */
export const submitting = (handle) => (event) => {
  event.preventDefault();
  event.stopPropagation();
  const fields = [...new FormData(event.target)].map(([name, value]) => [name, value.trim?.() ?? value]);
  handle(Object.fromEntries(fields.filter(([, value]) => value !== "")));
};
