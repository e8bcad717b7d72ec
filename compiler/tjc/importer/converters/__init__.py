"""Talend's components as ours, by family."""
