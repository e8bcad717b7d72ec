"""The layout of generated modules, and the support code they carry."""
