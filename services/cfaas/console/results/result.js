// A reply of any kind. Each kind's module has its `View`, and the `tables` that hold the same figures.
// They read the reply alone, never the screen's settings, so no figure can stand under the wrong ones.

import { html } from "../lib/html.js";
import * as counterfactual from "./answer.js";
import * as backtest from "./backtest.js";
import * as contribution from "./contribution.js";
import * as effects from "./effects.js";
import * as explanation from "./explanation.js";
import * as exploration from "./exploration.js";
import * as optimization from "./optimization.js";
import * as policy from "./policy.js";
import * as sweep from "./sweep.js";

export const KINDS = { counterfactual, backtest, contribution, effects, explanation, exploration, optimization, policy, sweep };

export const Result = ({ kind, ...rest }) => html`<${KINDS[kind].View} ...${rest} />`;
