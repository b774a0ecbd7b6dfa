"""Learned mechanisms: several model families on one basis, stacked by cross-validation."""
