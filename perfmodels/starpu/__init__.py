"""StarPU's model and bus files. docs/starpu.md describes what is read and written."""
