"""What a kind is, and the common ways to make one."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Kind:
    declaration: str
    passed_as: str = ""  # the type that the work takes, if that is not the declared one
    local: str = ""
    check: str = ""  # gives an error code
    value: str = "@"
    after: str = ""  # runs last, whether or not there was an error
    absorbs: int = 0  # how many of its first arguments are parameters that it checks and stands for
    large: "Kind | None" = None  # its form in the function's _c twin


def pointer(c_type: str) -> Kind:
    return Kind(f"{c_type} *@", check='weft_check_pointer("@", @)')


def array(c_type: str) -> Kind:
    return Kind(f"{c_type} @[]", check='weft_check_array("@", @, $1)')


def integer(check: str = "") -> Kind:
    """An int that is an MPI_Count in the large form."""
    return Kind("int @", "int64_t", check=check, large=Kind("MPI_Count @", "int64_t", check=check))


def converted(declaration: str, c_type: str, check: str) -> Kind:
    return Kind(declaration, c_type, local=f"{c_type} @_ = NULL;", check=check, value="@_")


def handle(mpi_type: str, c_type: str, noun: str) -> Kind:
    return converted(f"{mpi_type} @", f"{c_type} *", f'weft_check_{noun}("@", @, &@_)')


def handle_pointer(mpi_type: str, c_type: str, noun: str) -> Kind:
    check = f'@ ? weft_check_{noun}("*@", *@, &@_) : weft_null_pointer("@")'
    return converted(f"{mpi_type} *@", f"{c_type} *", check)


def freed_handle(mpi_type: str, c_type: str, noun: str) -> Kind:
    """The work gets the object and the handle's address."""
    kind = handle_pointer(mpi_type, c_type, noun)
    return replace(kind, passed_as=f"{c_type} *, {mpi_type} *", value="@_, @")


def new_handle(mpi_type: str, c_type: str, noun: str, null: str = "") -> Kind:
    """The handle is reserved first, so that nothing can fail once the work is done.

    A noun has its own weft_publish_ function, unless the `null` handle is all that differs.
    """
    publish = (
        f"weft_publish(@_handle, @_, {null})" if null else f"weft_publish_{noun}(@_handle, @_)"
    )
    return Kind(
        f"{mpi_type} *@",
        f"{c_type} **",
        local=f"{c_type} *@_ = NULL; uint32_t @_handle = 0;",
        check=f'weft_check_new("@", @, WEFT_KIND_{noun.upper()}, &@_handle)',
        value="&@_",
        after=f"if (@_handle) *@ = {publish};",
    )


def or_null(kind: Kind, null: str) -> Kind:
    """Makes NULL of the null handle, which is otherwise an error."""
    return replace(kind, check=f"@ == {null} ? MPI_SUCCESS : {kind.check}")


def callback(c_type: str) -> Kind:
    """The work gets a function of no particular type, and keeps with it a way to call it."""
    return Kind(f"{c_type} *@", "void (*)(void)", value="(void (*)(void))@")


def narrow_result(wide: str, large: Kind) -> Kind:
    """An int that the work gives in a wider type. What does not fit is MPI_UNDEFINED."""
    after = "if (!error) *@ = @_ > INT_MAX ? MPI_UNDEFINED : (int)@_;"
    local = f"{wide} @_ = 0;"
    return replace(
        pointer("int"), passed_as=f"{wide} *", local=local, value="&@_", after=after, large=large
    )


LARGE_ARRAY = replace(array("const MPI_Count"), passed_as="const int64_t *")
LARGE_OUT = replace(pointer("MPI_Count"), passed_as="int64_t *")
