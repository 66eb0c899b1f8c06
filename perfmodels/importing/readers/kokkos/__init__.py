"""The outputs of Kokkos's simple-kernel-timer."""
