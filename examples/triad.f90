! The triad in Fortran. It builds the same library: gfortran -O2 -shared -fPIC triad.f90 -o libtriad.so
subroutine triad(n, a, b, c, scalar) bind(C, name="triad")
    use iso_c_binding, only: c_size_t, c_double
    integer(c_size_t), value :: n
    real(c_double), intent(out) :: a(n)
    real(c_double), intent(in) :: b(n), c(n)
    real(c_double), value :: scalar
    a = b + scalar * c
end subroutine
