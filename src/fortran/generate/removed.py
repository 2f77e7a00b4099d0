"""In Fortran, the calls that MPI 3 removed have INTEGERs where C has addresses."""

from dataclasses import replace

from arguments import ADDRESS, Argument


def narrowed(argument: Argument) -> Argument:
    if argument.type != ADDRESS:
        return argument
    narrow = replace(argument, type="integer", c_type="int")
    if argument.shape:
        before = "MPI_Aint *@_ = weft_addresses_from(&call, @, *count);"
        return replace(narrow, before=before, value="@_", after="free(@_);")
    if argument.intent == "in":
        return narrow
    # Few addresses fit, but the distance between two is right in their low bits.
    result = "(int)@_" if argument.name == "address" else "weft_narrowed(@_)"
    return replace(narrow, before="MPI_Aint @_ = 0;", value="&@_", after=f"*@ = {result};")
