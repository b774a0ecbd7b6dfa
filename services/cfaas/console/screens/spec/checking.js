// The service's own verdict on a spec, while it is being edited.

import { api, pause } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { useLoaded } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { faultText } from "../../lib/messages.js";
import { Notice } from "../../parts/states.js";

const TYPING_MS = 250;

/** `faults` is null until this very spec has been checked. A null spec is not sent. */
export function useCheck(spec) {
  const { value, busy } = useLoaded(async (isWanted) => {
    await pause(TYPING_MS);
    return spec && isWanted() ? (await api.post("specs/checks", spec)).errors : null;
  }, [spec]);
  return busy ? null : (value ?? null);
}

export function Faults({ faults }) {
  const { columns } = useCurrent();
  return faults?.length > 0 && html`<${Notice} kind="bad" role="alert">${faults.map((fault) => html`<p>${faultText(fault, columns)}</p>`)}<//>`;
}

/** Beside a formula or a rule that is being typed. */
export const Checked = ({ faults }) =>
  faults?.length === 0 ? html`<p class="hint fine" role="status">${t("That is understood.")}</p>` : html`<${Faults} faults=${faults} />`;
