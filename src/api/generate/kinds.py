"""The kinds of parameter: how each is declared, checked, and passed to the code that does the work.

In the C fragments, `@` is the parameter's name, `@_` is what it has been turned into, and `$1` is
the first of its arguments in the table. The checks are in checks.h.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Kind:
    declaration: str
    passed_as: str = ""  # the type that the work takes, if that is not the declared one
    local: str = ""
    check: str = ""  # gives an error code
    value: str = "@"
    after: str = ""  # runs last, whether or not there was an error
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


def new_handle(mpi_type: str, c_type: str, noun: str) -> Kind:
    """The handle is reserved first, so that nothing can fail once the work is done."""
    return Kind(
        f"{mpi_type} *@",
        f"{c_type} **",
        local=f"{c_type} *@_ = NULL; uint32_t @_handle = 0;",
        check=f'weft_check_new("@", @, WEFT_KIND_{noun.upper()}, &@_handle)',
        value="&@_",
        after=f"if (@_handle) *@ = weft_publish_{noun}(@_handle, @_);",
    )


def buffer(declaration: str) -> Kind:
    """Absorbs its count and its datatype. Its further arguments are in BUFFER_OPTIONS."""
    check = 'weft_check_buffer("@", @, "$1", $1, "$2", $2, &@_)'
    return Kind(declaration, "weft_buffer", "weft_buffer @_ = {0};", check, "@_")


@dataclass(frozen=True)
class BufferOption:
    only_if: str = ""  # otherwise the work gets a buffer with no type
    check: str = ""


BUFFER_OPTIONS = {
    "or_in_place": BufferOption(only_if="@ != MPI_IN_PLACE"),
    "or_in_place_at_root": BufferOption(only_if="(@ != MPI_IN_PLACE || comm_->rank != root)"),
    "at_root": BufferOption(only_if="comm_->rank == root"),
    "each_rank": BufferOption(check='weft_check_blocks("@", comm_->size, &@_)'),
    "apart_from_sendbuf": BufferOption(check='weft_check_apart("sendbuf", &sendbuf_, "@", &@_)'),
    "apart_from_inbuf": BufferOption(check='weft_check_apart("inbuf", &inbuf_, "@", &@_)'),
    "as_long_as_sendbuf": BufferOption(check="weft_check_amounts(&sendbuf_, 1, &@_, comm_->size)"),
    "one_sendbuf_each": BufferOption(
        check="weft_check_amounts(&sendbuf_, comm_->size, &@_, comm_->size)"
    ),
}

LARGE_ARRAY = replace(array("const MPI_Count"), passed_as="const int64_t *")
LARGE_OUT = replace(pointer("MPI_Count"), passed_as="int64_t *")

KINDS = {
    # Numbers
    "int": Kind("int @"),
    "aint": Kind("MPI_Aint @"),
    "length": Kind("int @", check='weft_check_count("@", @, MPI_ERR_COUNT)'),
    "count": integer('weft_check_count("@", @, MPI_ERR_COUNT)'),
    "blocklength": integer('weft_check_count("@", @, MPI_ERR_ARG)'),
    "index": integer(),
    "displacement": Kind("MPI_Aint @", "int64_t", large=Kind("MPI_Count @", "int64_t")),
    "dest": Kind("int @", check='weft_check_peer("@", @, comm_, false)'),
    "source": Kind("int @", check='weft_check_peer("@", @, comm_, true)'),
    "root": Kind("int @", check="weft_check_root(@, comm_)"),
    "tag": Kind("int @", check='weft_check_tag("@", @, false)'),
    "recvtag": Kind("int @", check='weft_check_tag("@", @, true)'),
    "color": Kind("int @", check="weft_check_color(@)"),
    "thread_level": Kind("int @", check="weft_check_thread_level(@)"),
    "errorcode": Kind("int @", check="weft_check_errorcode(@)"),
    # Results
    "out_int": pointer("int"),
    "out_ints": array("int"),
    "out_aint": pointer("MPI_Aint"),
    "out_string": pointer("char"),
    "out_large": LARGE_OUT,
    "out_displacement": replace(pointer("MPI_Aint"), passed_as="int64_t *", large=LARGE_OUT),
    "out_count": replace(
        pointer("int"),
        passed_as="int64_t *",
        local="int64_t @_ = 0;",
        value="&@_",
        after="if (!error) *@ = @_ > INT_MAX ? MPI_UNDEFINED : (int)@_;",
        large=LARGE_OUT,
    ),
    "position": replace(
        pointer("int"),
        passed_as="int64_t *",
        local="int64_t @_ = @ ? *@ : 0;",
        value="&@_",
        after="if (!error) *@ = (int)@_;",
        large=LARGE_OUT,
    ),
    # Arrays
    "ints": array("const int"),
    "indices": replace(
        converted("const int @[]", "int64_t *", 'weft_check_indices("@", @, $1, &@_)'),
        passed_as="const int64_t *",
        after="free(@_);",
        large=LARGE_ARRAY,
    ),
    "displacements": replace(
        array("const MPI_Aint"), passed_as="const int64_t *", large=LARGE_ARRAY
    ),
    "datatypes": replace(
        converted(
            "const MPI_Datatype @[]", "weft_datatype **", 'weft_check_datatypes("@", @, $1, &@_)'
        ),
        after="free(@_);",
    ),
    # Data
    "in_buffer": buffer("const void *@"),
    "out_buffer": buffer("void *@"),
    "in_address": Kind("const void *@"),
    "out_address": Kind("void *@"),
    "argc": Kind("int *@"),
    "argv": Kind("char ***@"),
    "status": Kind("MPI_Status *@"),
    "in_status": pointer("const MPI_Status"),
    # Handles
    "comm": handle("MPI_Comm", "weft_comm", "comm"),
    "ignored_comm": Kind("MPI_Comm @"),
    "new_comm": new_handle("MPI_Comm", "weft_comm", "comm"),
    "freed_comm": freed_handle("MPI_Comm", "weft_comm", "comm"),
    "datatype": handle("MPI_Datatype", "weft_datatype", "datatype"),
    "newtype": new_handle("MPI_Datatype", "weft_datatype", "datatype"),
    "inout_datatype": handle_pointer("MPI_Datatype", "weft_datatype", "datatype"),
    "freed_datatype": freed_handle("MPI_Datatype", "weft_datatype", "datatype"),
    "op": handle("MPI_Op", "weft_op", "op"),
    "new_op": new_handle("MPI_Op", "weft_op", "op"),
    "freed_op": freed_handle("MPI_Op", "weft_op", "op"),
    "reduction": Kind(
        "MPI_Op @",
        "const weft_reduction *",
        "weft_reduction @_;",
        "weft_check_reduction(@, $1, &@_)",
        "&@_",
    ),
    "user_fn": replace(
        pointer("MPI_User_function"),
        passed_as="weft_op",
        value="(weft_op){.function = @}",
        large=replace(
            pointer("MPI_User_function_c"), passed_as="weft_op", value="(weft_op){.function_c = @}"
        ),
    ),
    "request": Kind("MPI_Request *@", check='weft_check_requests("@", @, 1)'),
    "in_request": Kind("MPI_Request @", check='weft_check_requests("@", &@, 1)'),
    "requests": Kind("MPI_Request @[]", check='weft_check_requests("@", @, $1)'),
    "new_request": new_handle("MPI_Request", "weft_request", "request"),
    "errhandler": Kind("MPI_Errhandler @", check="weft_check_errhandler(@)"),
    "out_errhandler": pointer("MPI_Errhandler"),
}

# Checks that others rest on come first. The communicator also chooses the error handler.
CHECKED_FIRST = ["comm", "freed_comm", "root"]
