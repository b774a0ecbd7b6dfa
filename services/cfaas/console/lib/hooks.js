// State that comes from the server or the address bar.

import { useEffect, useRef, useState } from "./html.js";

const PAUSE_MS = 60;

/**
 * The result of `load`, run again when `inputs` change. The last value stays while the next loads.
 * One load runs at a time and only the newest inputs wait, so a dragged slider cannot flood.
 */
export function useLoaded(load, inputs) {
  const [state, setState] = useState({ busy: true });
  const [round, setRound] = useState(0);
  const queue = useRef(Promise.resolve());
  useEffect(() => {
    let wanted = true;
    setState(({ value }) => ({ value, busy: true }));
    queue.current = queue.current.then(async () => {
      if (!wanted) return;
      try {
        const value = await load();
        setState({ value, busy: !wanted });
      } catch (error) {
        if (wanted) setState({ error, busy: false });
      }
      await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    });
    return () => (wanted = false);
  }, [JSON.stringify(inputs), round]);
  return { ...state, reload: () => setRound((count) => count + 1) };
}

/** Something that a person sets off: `run(work)`, then `busy`, and `value` or `error`. */
export function useAction() {
  const [state, setState] = useState({});
  async function run(work) {
    setState({ busy: true });
    try {
      setState({ value: await work() });
    } catch (error) {
      setState({ error });
    }
  }
  return { ...state, run, clear: () => setState({}) };
}

function currentRoute() {
  const [screen, query] = location.hash.replace(/^#\/?/, "").split("?");
  const parameters = new URLSearchParams(query);
  let question = {};
  try {
    question = { ...JSON.parse(parameters.get("q")) };
  } catch {
    // A link that was cut short opens an empty question.
  }
  return { screen, context: parameters.get("context"), question };
}

/** The link to a screen, which may carry a context and a question. */
export function link(screen, context, question = {}) {
  const parameters = new URLSearchParams(context && { context } || {});
  if (Object.keys(question).length) parameters.set("q", JSON.stringify(question));
  return `#/${screen}${parameters.size ? `?${parameters}` : ""}`;
}

/** `visit` counts navigations, so that a screen can start afresh on each. */
export function useRoute() {
  const [route, setRoute] = useState({ ...currentRoute(), visit: 0 });
  useEffect(() => {
    const follow = () => setRoute(({ visit }) => ({ ...currentRoute(), visit: visit + 1 }));
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}

/** A submit handler that passes on the form's fields that are filled in. */
export const submitting = (handle) => (event) => {
  event.preventDefault();
  handle(Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value !== "")));
};
