"""Mathematics on arrays: fitting, rollouts and sparse Jacobians. No I/O."""
