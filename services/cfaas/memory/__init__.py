"""The life of anchors, as pure functions: nothing here reads a store or a clock."""
