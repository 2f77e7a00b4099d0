! A buffer reaches a procedure that is not BIND(C) in the compiler's own descriptor.
! Passing it on from here turns that into the one of ISO_Fortran_binding.h.
subroutine weft_describe(buffer, described)
    use, intrinsic :: iso_c_binding, only: c_ptr
    implicit none
    type(*), dimension(..) :: buffer
    type(c_ptr), value :: described

    interface
        subroutine weft_read_descriptor(buffer, described) bind(c)
            import :: c_ptr
            type(*), dimension(..) :: buffer
            type(c_ptr), value :: described
        end subroutine
    end interface

    call weft_read_descriptor(buffer, described)
end subroutine
