"""Running a kernel at one point, in this process or in a worker."""
