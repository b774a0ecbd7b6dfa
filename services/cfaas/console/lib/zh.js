// The Chinese of each text. One that several screens use stands in the first of these files.

import shared from "./zh/shared.js";
import results from "./zh/results.js";
import asking from "./zh/asking.js";
import tables from "./zh/tables.js";
import memory from "./zh/memory.js";
import workspace from "./zh/workspace.js";

export default { ...shared, ...results, ...asking, ...tables, ...memory, ...workspace };
