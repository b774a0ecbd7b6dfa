// What the parts of a screen share: `account`, `mayEdit`, `context` and `contexts`, and where the
// screen needs a model, its `catalog` and `events`.

import { createContext, html, useContext } from "./html.js";

const Current = createContext({});

export const useCurrent = () => useContext(Current);

/** Adds to what its children see. */
export const Provide = ({ children, ...more }) => html`<${Current.Provider} value=${{ ...useCurrent(), ...more }}>${children}<//>`;
