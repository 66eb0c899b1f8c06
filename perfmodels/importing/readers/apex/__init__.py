"""The profiles of APEX, which also times StarPU's codelets."""
