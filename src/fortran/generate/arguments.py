"""What each parameter of the table is in Fortran, and how a binding turns it into C's.

Nearly all follows from the parameter's C declaration. In the C fragments, `@` is Fortran's argument
and `@_` is what it has been turned into; the functions that they call are in ../binding.h.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from entries import Form
from kinds.environment import HANDLES
from table import Parameter

ADDRESS = "integer(kind=MPI_ADDRESS_KIND)"
NUMBERS = {
    "int": "integer",
    "MPI_Aint": ADDRESS,
    "MPI_Count": "integer(kind=MPI_COUNT_KIND)",
    "MPI_Offset": "integer(kind=MPI_OFFSET_KIND)",
}
CHOICE = "type(*)"
PARTNERS = "weft_fortran_partners_in(weft_handle_fromint(*comm))"
AT_ROOT = f"{PARTNERS}.as_root == *root"

# What the options of a collective's buffer come to.
BLOCKS = {"each_rank": "ranks", "each_peer": "peers"}
BLOCKS |= {"each_source": "sources", "each_destination": "destinations"}
USED_IF = {
    "at_root": AT_ROOT,
    "at_members": "*root >= 0",
    "unless_idle": "*root != MPI_PROC_NULL",
    "for_destinations": f"{PARTNERS}.destinations > 0",
}

# What C declares in ways that do not tell.
FORTRAN_NAMES = {"indx": "index"}
WITHOUT_ARGV = {"MPI_Init", "MPI_Init_thread", "MPI_Info_create_env"}
STRING_LENGTHS = {"buflen", "pset_len"}  # C counts the null
INDENTED_STRINGS = {"comm_name", "type_name", "win_name", "string"}
MAY_BE_SENTINELS = {"weights", "sourceweights", "destweights", "array_of_errcodes"}
NARROW_ATTRIBUTES = {"MPI_Keyval_create", "MPI_Attr_put", "MPI_Attr_get"}
ONLY_READ = {("MPI_Cancel", "request"), ("MPI_Abi_set_fortran_booleans", "logical_true")}
ONLY_READ |= {("MPI_Abi_set_fortran_booleans", "logical_false")}
OUT_KINDS = re.compile(r"new|out_|decoded_|constructed_|predefined_")  # of handles

# How mpi_f08 passes a section with gaps, where that does not follow from the parameters.
COPIES_SECTIONS = re.compile(r"MPI_(Pack|Unpack|Reduce_local)")
IGNORES_GAPS = re.compile(r"MPI_(Get_address|File_\w+_end|Fetch_and_op|Compare_and_swap)")


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    intent: str = ""
    shape: str = ""
    c_type: str = "int"  # of what the binding gets the address of
    before: str = ""
    value: str = "@"  # what C is given
    after: str = ""  # runs whether or not there was an error
    overrides: dict[str, str] = field(default_factory=dict)  # the values of other parameters

    @property
    def is_string(self) -> bool:
        return self.type.startswith("character")


class Unmapped(Exception):
    """A parameter has no Fortran form, for this reason."""


@dataclass(frozen=True)
class Place:
    """A parameter of one function, in mpi_f08 or in the two older bindings."""

    form: Form
    parameter: Parameter
    f08: bool

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def declaration(self) -> str:
        return self.form.kind(self.parameter).declaration

    @property
    def base(self) -> str:
        return self.declaration.removeprefix("const ").split()[0]

    @property
    def is_array(self) -> bool:
        return "[]" in self.declaration or self.name in MAY_BE_SENTINELS

    @property
    def by_value(self) -> bool:
        return not self.is_array and "*" not in self.declaration

    @property
    def only_read(self) -> bool:
        listed = (self.form.name, self.name) in ONLY_READ
        return listed or self.by_value or self.declaration.startswith("const ")

    def others(self) -> list[Place]:
        return [replace(self, parameter=p) for p in self.form.parameters]

    def has(self, name: str) -> bool:
        return any(p.name == name for p in self.form.parameters)

    def length(self) -> str:
        """The first argument of the parameter's kind, in C."""
        if not self.parameter.arguments:
            raise Unmapped("its kind needs its length as its first argument")
        first = self.parameter.arguments[0]
        return f"*{first}" if self.has(first) else first


def number(place: Place) -> Argument:
    kind = place.parameter.kind
    inout = kind.startswith(("inout", "freed")) or place.name == "position"
    plain = Argument(
        place.name,
        "logical" if "logical" in kind or place.name == "flag" else NUMBERS[place.base],
        "in" if place.only_read or kind == "ranges" else "inout" if inout else "out",
        "(3, *)" if kind == "ranges" else "(*)" if place.is_array else "",
        "void" if kind == "ranges" or place.base == "void" else place.base,
        value="*@" if place.by_value else "@",
    )
    if place.name in MAY_BE_SENTINELS:
        return replace(plain, intent="in" if place.only_read else "", value="weft_integers_from(@)")
    if place.name in STRING_LENGTHS:
        before = "int @_ = *@ > 0 && *@ < INT_MAX ? *@ + 1 : *@;"
        after = "if (!call.error && @_ > 0) *@ = @_ - 1;"
        return replace(plain, intent="inout", before=before, value="&@_", after=after)
    if kind == "request_index":
        return replace(plain, before="*@ = MPI_UNDEFINED;", after="weft_count_from_one(@, 1);")
    if kind == "request_indices":
        return replace(plain, before="*outcount = 0;", after="weft_count_from_one(@, *outcount);")
    return plain


def array_length(place: Place) -> str:
    """How many handles an array has. A collective has a datatype for each block of a buffer."""
    if place.name == "array_of_info":
        return f"{AT_ROOT} ? *count : 0"
    if place.parameter.kind != "block_types":
        return place.length()
    owner = next(p for p in place.form.parameters if place.name in p.arguments)
    return f"{owner.name}_ == MPI_IN_PLACE ? 0 : {PARTNERS}.{owner.arguments[3]}"


def handle(place: Place) -> Argument:
    intent = (
        "in" if place.only_read else "out" if OUT_KINDS.match(place.parameter.kind) else "inout"
    )
    plain = Argument(place.name, f"type({place.base})" if place.f08 else "integer", intent)
    if place.by_value:
        return replace(plain, value=f"WEFT_C_HANDLE({place.base}, *@)")
    if not place.is_array:
        before = f"{place.base} @_ = WEFT_C_HANDLE({place.base}, *@);"
        after = "" if place.only_read else "*@ = WEFT_FORTRAN_HANDLE(@_);"
        return replace(plain, before=before, value="&@_", after=after)
    count = array_length(place)
    return replace(
        plain,
        shape="(*)",
        before=f"{place.base} *@_ = weft_handles_from(&call, @, {count});",
        value="@_",
        after="free(@_);" if place.only_read else f"weft_handles_back(@_, @, {count});",
    )


def status(place: Place) -> Argument:
    many = place.name.startswith("array_of")
    intent = "in" if place.only_read else "inout" if "inout" in place.parameter.kind else ""
    if place.f08:
        fortran, shape = "type(MPI_Status)", "(*)" if many else ""
    else:
        fortran, shape = "integer", "(MPI_STATUS_SIZE, *)" if many else "(MPI_STATUS_SIZE)"
    return Argument(place.name, fortran, intent, shape, value="weft_status_from(@)")


def strings(place: Place) -> Argument:
    """The commands and the arguments of a spawn, which only its root reads."""
    plain = Argument(place.name, "character(len=*)", "in", "(*)", "char", value="@_")
    given = f"&call, {AT_ROOT} ? @ : NULL, @_length"
    if place.name == "array_of_argv":
        before = f"char ***@_ = weft_argvs_from({given}, *count);"
        return replace(plain, shape="(count, *)", before=before, after="weft_argvs_free(@_);")
    call = f"weft_argv_from({given}, 1)"
    if place.name == "array_of_commands":
        call = f"weft_strings_from({given}, 1, *count)"
    return replace(plain, before=f"char **@_ = {call};", after="free(@_);")


def string(place: Place) -> Argument:
    if place.declaration.count("*") + place.is_array > 1:
        return strings(place)
    plain = Argument(place.name, "character(len=*)", "in", c_type="char", value="@_")
    if place.only_read:
        indented = str(place.name in INDENTED_STRINGS).lower()
        before = f"char *@_ = weft_string_from(&call, @, @_length, {indented});"
        return replace(plain, before=before, after="free(@_);")
    # A length of 0 asks only how long the string is.
    room = place.length()
    asked = ["@_room > 0"] if room[1:] in STRING_LENGTHS else []
    written = " && ".join(["!call.error", *asked, *(["*flag"] if place.has("flag") else [])])
    return replace(
        plain,
        intent="out",
        before=f"const int @_room = {room}; char *@_ = weft_string_room(&call, @_room);",
        after=f"weft_string_back(@_, {written}, @, @_length);",
    )


def count_and_type(place: Place) -> tuple[str, str] | None:
    """The two parameters that follow a buffer, if they say what it holds."""
    places = place.others()
    following = [p for p in places[places.index(place) + 1 :] if p.name != "partitions"][:2]
    if [p.declaration for p in following[1:]] == ["MPI_Datatype @"] and following[0].by_value:
        return following[0].name, following[1].name
    return None


def fit_check(place: Place) -> str:
    """Holds each block of a copied section to its count, on the ranks that use the buffer."""
    kind, given = place.parameter.kind, place.parameter.arguments
    if kind.endswith("_buffer"):
        each = next((BLOCKS[option] for option in given if option in BLOCKS), None)
        blocks = f"{PARTNERS}.{each}" if each else "1"
        block = f"i * *{given[0]}, false, *{given[0]}, *{given[1]}"
    elif kind.endswith(("_varied", "_typed")):
        blocks = f"{PARTNERS}.{given[3]}"
        in_bytes, index = ("true", "i") if kind.endswith("_typed") else ("false", "0")
        block = f"{given[1]}[i], {in_bytes}, {given[0]}[i], {given[2]}[{index}]"
    else:
        return ""
    used = (USED_IF[option] for option in given if option in USED_IF)
    going = " && ".join(["weft_is_copy(&call, @_)", *used, f"i < {blocks}"])
    return f"for (MPI_Count i = 0; {going}; i++) weft_check_block(&call, {block});"


def copied(place: Place) -> tuple[str, str]:
    written = str(not place.only_read).lower()
    request = "request_" if place.has("request") else "MPI_REQUEST_NULL"
    return (
        f'void *@_ = weft_copied(&call, "@", @, {written}); {fit_check(place)}',
        f"weft_copies_back(&call, {request});",
    )


def buffer(place: Place) -> Argument:
    intent = "in" if place.only_read and place.name not in ("location", "base") else ""
    plain = Argument(place.name, CHOICE, intent, "(..)" if place.f08 else "(*)", "void", value="@_")
    if not place.f08:
        return replace(plain, before="void *@_ = weft_address_from(@);")
    if IGNORES_GAPS.match(place.form.name):
        return replace(plain, value="weft_first_address(&call, @)")
    if place.form.collective or COPIES_SECTIONS.match(place.form.name):
        before, after = copied(place)
        return replace(plain, before=before, after=after)
    if described := count_and_type(place):
        count, datatype = described
        content = f"{'*partitions' if place.has('partitions') else 1}, *{count}, *{datatype}"
        return replace(
            plain,
            before=f'weft_fortran_data @_ = weft_retyped(&call, "@", @, {content});',
            value="@_.address",
            after=f"weft_retyped_free(&@_, *{datatype});",
            overrides={count: "@_.count", datatype: "@_.type"},
        )
    return replace(plain, before='void *@_ = weft_whole_address(&call, "@", @);')


def address(place: Place) -> Argument:
    """An address that C gives. Only mpi_f08 is told that of a detached buffer."""
    if place.name == "baseptr":
        return Argument(place.name, "type(C_PTR)" if place.f08 else ADDRESS, "out", c_type="void")
    local = Argument(place.name, CHOICE, "", "(*)", "void *", "void *@_ = NULL; (void)@;", "&@_")
    given = replace(local, type="type(C_PTR)", intent="out", shape="")
    return replace(given, after="*@ = weft_address_back(@_);") if place.f08 else local


def attribute(place: Place) -> Argument:
    """An attribute's value, or the extra state of callbacks."""
    narrow = place.form.name in NARROW_ATTRIBUTES
    c_type, form = ("int", "WEFT_VALUE_INT") if narrow else ("MPI_Aint", "WEFT_VALUE_AINT")
    plain = Argument(place.name, NUMBERS[c_type], "in", "", c_type, value="(void *)(MPI_Aint)*@")
    if place.has("query_fn"):
        before = "void *@_ = weft_request_state(&call, query_fn, free_fn, cancel_fn, @);"
        return replace(plain, before=before, value="@_", after="if (call.error) free(@_);")
    if place.has("datarep"):
        callbacks = "read_conversion_fn, write_conversion_fn, dtype_file_extent_fn"
        before = f"void *@_ = weft_datarep_state(&call, {callbacks}, *@);"
        return replace(plain, before=before, value="@_", after="if (call.error) free(@_);")
    owner = place.form.parameters[0].name
    key = next((p.name for p in place.form.parameters if p.name.endswith("keyval")), None)
    if not key:
        raise Unmapped("it is the state of callbacks that ../callbacks.c does not know")
    if place.name == "extra_state":
        return replace(plain, after=f"if (!call.error) weft_key_claim(*{key}, {form});")
    if not place.has("flag"):
        claim = f"weft_fortran_claim_attribute(weft_handle_fromint(*{owner}), *{key}, {form})"
        return replace(plain, after=f"if (!call.error) {claim};")
    after = f"if (!call.error && *flag) *@ = weft_attribute_back(*{owner}, *{key}, @_);"
    return replace(plain, intent="out", before="void *@_ = NULL;", value="&@_", after=after)


def callback(place: Place) -> Argument:
    value = "weft_@" if re.search("Grequest|Datarep", place.base) else f"({place.base} *)@"
    if "conversion" in place.base:
        value = f"weft_converts(@) ? weft_@{'_c' if place.form.large else ''} : NULL"
    fortran = f"procedure({place.base})" if place.f08 else "external"
    return Argument(place.name, fortran, c_type="weft_procedure", value=value)


def convert(place: Place) -> Argument:
    if place.name in ("argc", "argv") and place.form.name in WITHOUT_ARGV:
        return Argument(place.name, "", value="0")
    if place.base in NUMBERS or "logical" in place.parameter.kind:
        return number(place)
    if place.base.removeprefix("MPI_") in HANDLES:
        return handle(place)
    if place.base == "MPI_Status":
        return status(place)
    if place.base == "char":
        return string(place)
    if "_function" in place.base:
        return callback(place)
    if place.base != "void":
        raise Unmapped(f"its type is {place.base}")
    if place.name in ("attribute_val", "extra_state"):
        return attribute(place)
    return address(place) if place.name in ("baseptr", "buffer_addr") else buffer(place)


def arguments(form: Form, f08: bool) -> list[Argument]:
    """One for each of C's parameters. Those that Fortran lacks have no type."""
    found = []
    for parameter in form.parameters:
        try:
            found.append(convert(Place(form, parameter, f08)))
        except Unmapped as reason:
            raise SystemExit(
                f"{form.name}: {parameter.name}, of the kind {parameter.kind}, has no Fortran "
                f"form: {reason}. Give it one in src/fortran/generate/arguments.py."
            ) from None
    return found
