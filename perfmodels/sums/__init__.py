"""Adding kernels up into an application."""
