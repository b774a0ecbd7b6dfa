// Line icons on a 24-unit grid. They decorate: the text beside each carries the meaning.

import { html } from "../lib/html.js";

const PATHS = {
  start: "M12 15V4M7.5 8.5 12 4l4.5 4.5M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3",
  ask: "M6 4h12a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2h-6l-5 4v-4H6a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2ZM8 9h8M8 12.5h5",
  decide: "M12 21v-8M12 13 5 6M12 13l7-7M5 11V6h5M19 11V6h-5",
  plan: "M4 20h16M7 20v-6M12 20V5M17 20V10",
  saved: "M7 4h10a1 1 0 0 1 1 1v15l-6-4-6 4V5a1 1 0 0 1 1-1Z",
  model: "M4 6a2 2 0 1 0 4 0 2 2 0 0 0-4 0ZM4 18a2 2 0 1 0 4 0 2 2 0 0 0-4 0ZM16 12a2 2 0 1 0 4 0 2 2 0 0 0-4 0ZM8 7l8 4M8 17l8-4",
  alert: "M6 17v-6a6 6 0 0 1 12 0v6l1.5 1h-15ZM10.5 21h3",
  memory: "M6 21V4M6 5h12l-3 4 3 4H6",
  admin: "M12 3 5 6v6c0 4 3 7.5 7 9 4-1.5 7-5 7-9V6ZM9 12l2 2 4-4",
  increase: "M4 17l6-6 3 3 7-7M15 7h5v5",
  decrease: "M4 7l6 6 3-3 7 7M15 17h5v-5",
  no_effect: "M5 9h14M5 15h14",
  cannot_tell: "M8.5 9a3.5 3.5 0 1 1 5.3 3c-1.1.7-1.8 1.3-1.8 2.5M12 18.5v.01",
  warning: "M12 4 3 20h18ZM12 10v4M12 17v.01",
  close: "M7 7l10 10M17 7 7 17",
  plus: "M12 5v14M5 12h14",
  done: "M5 13l4 4L19 7",
};

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
