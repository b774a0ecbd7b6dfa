// Preact, with templates in place of JSX. What a template interpolates is always text, never markup.

import htm from "../vendor/htm/htm.js";
import { h } from "../vendor/preact/preact.js";

export { useContext, useEffect, useErrorBoundary, useId, useLayoutEffect, useMemo, useRef, useState } from "../vendor/preact/hooks.js";
export { createContext, render } from "../vendor/preact/preact.js";
export const html = htm.bind(h);
