// A screen's request lives in its address, and a reply is always kept with the request that made it.

import { amend, here, useAddress } from "./address.js";
import { useCurrent } from "./current.js";
import { useLoaded } from "./hooks.js";
import { useRef } from "./html.js";
import { post, storedReply } from "./requests.js";
import { mainOutcome } from "./spec.js";
import { edited, same } from "./values.js";

let handed = null;

/** Gives a reply that is already paid for to the screen that is about to ask for it. */
export const hand = (request, reply) => (handed = { request, reply });

function take(suits) {
  const offer = handed;
  handed = null;
  return offer && suits(offer) ? offer.reply : null;
}

/**
 * The screen's request, and a function that changes some of its fields. Until the address has one
 * in `q`, it is the `starter`, on the `scope` that another screen may have passed on.
 */
export function useRequest(starter = {}) {
  const { catalog } = useCurrent();
  const requestAt = ({ q, scope }) => {
    const request = q ?? edited(starter, { ...((scope?.window || scope?.horizon) && { window: null, horizon: null }), ...scope });
    return request.answer ? request : { outcome: mainOutcome(catalog.spec), ...request };
  };
  const edit = (changes, more) => amend({ q: edited(requestAt(here()), changes), scope: null, said: null, ...more });
  return [requestAt(useAddress()), edit];
}

/** The reply to `request`, which follows it as it changes. Null asks nothing. */
export function useReply(kind, request, send = post) {
  const { context } = useCurrent();
  return useLoaded(async () => {
    if (!request) return null;
    return take((offer) => same(offer.request, request)) ?? send(context, kind, request);
  }, [kind, request]);
}

/** The reply to what was last `run`. It is `outdated` once `request` is another. */
export function useRun(kind, request) {
  const { context } = useCurrent();
  const { asked, answer } = useAddress();
  const last = useRef();
  const state = useLoaded(async (isWanted) => {
    if (!asked) return null;
    if (answer) return last.current?.id === answer ? last.current : (take(({ reply }) => reply.id === answer) ?? storedReply(answer));
    last.current = await post(context, kind, asked);
    if (isWanted()) amend({ answer: last.current.id }, { replace: true });
    return last.current;
  }, [asked, answer]);
  function run() {
    amend({ q: request, scope: null, asked: request, answer: null });
    if (!answer) state.reload();
  }
  const outdated = Boolean(asked) && !same(asked, request);
  return { ...state, value: asked && state.value, error: outdated ? undefined : state.error, outdated, run };
}
