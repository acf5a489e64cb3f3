! Writes formatted lines and unformatted records, and reads the records back.
program fortran_records
    implicit none
    integer :: i
    real(8) :: field(1000) = 1

    open (10, file='lines.txt', status='replace')
    open (11, file='records.dat', form='unformatted', status='replace')
    do i = 1, 500
        write (10, '(I9)') i
        write (11) field
    end do
    rewind (11)
    do i = 1, 500
        read (11) field
    end do
    close (10)
    close (11)
end program
