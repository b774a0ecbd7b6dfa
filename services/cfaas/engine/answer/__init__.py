"""From a question to a finding: resolve, estimate, then report."""
