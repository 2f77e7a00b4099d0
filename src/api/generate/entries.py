"""Turns the table's functions into C: their forms, prototypes and entry points."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import checked
from kinds import CHECKED_FIRST, KINDS
from kinds.buffers import OPTIONS
from kinds.kind import Kind
from table import Function, Parameter


def fill(fragment: str, parameter: Parameter) -> str:
    for number, argument in enumerate(parameter.arguments, 1):
        fragment = fragment.replace(f"${number}", argument)
    return fragment.replace("@", parameter.name)


def definition(head: str, statements: list[str]) -> str:
    return "\n".join([head, "{", *(f"    {line}" for line in statements if line), "}", ""])


class Mode(Enum):
    """The three forms of a collective. Any other function is its own blocking form."""

    BLOCKING = auto()
    NONBLOCKING = auto()
    PERSISTENT = auto()


ADDED_PARAMETERS = {
    Mode.BLOCKING: [],
    Mode.NONBLOCKING: [Parameter("request", "new_request")],
    Mode.PERSISTENT: [Parameter("info", "info"), Parameter("request", "new_persistent")],
}

# The first parameter of one of these kinds has the error handler.
HANDLER_KINDS: tuple[str, ...] = ("comm", "freed_comm", "comm_or_null", "session", "freed_session")
HANDLER_KINDS += ("win", "win_or_null", "freed_win")


@dataclass(frozen=True)
class Form:
    """One exported function: a row of the table, or one of its twins."""

    function: Function
    large: bool = False
    mode: Mode = Mode.BLOCKING

    @property
    def name(self) -> str:
        stem = {
            Mode.BLOCKING: self.function.name,
            Mode.NONBLOCKING: f"I{self.function.name.lower()}",
            Mode.PERSISTENT: f"{self.function.name}_init",
        }[self.mode]
        return f"MPI_{stem}{'_c' if self.large else ''}"

    @property
    def parameters(self) -> list[Parameter]:
        return self.function.parameters + ADDED_PARAMETERS[self.mode]

    @property
    def work(self) -> str:
        return self.function.options.get("calls", f"weft_api_{self.function.name.lower()}")

    @property
    def collective(self) -> bool:
        return "collective" in self.function.options

    @property
    def agrees(self) -> bool:
        return "agrees" in self.function.options

    @property
    def is_flat(self) -> bool:
        """Whether all that it calls is inlined into it."""
        return "hot" in self.function.options and not self.large and self.mode == Mode.BLOCKING

    @property
    def returns(self) -> str:
        return self.function.options.get("returns", "int")

    @property
    def removed(self) -> str:
        """Its replacement, if MPI 3 removed it."""
        return self.function.options.get("removed", "")

    def kind(self, parameter: Parameter) -> Kind:
        kind = KINDS[parameter.kind]
        return kind.large if self.large and kind.large else kind

    def signature(self, prefix: str) -> str:
        declarations = [fill(self.kind(p).declaration, p) for p in self.parameters]
        if self.removed:  # profilers define these as MPI 1 declared them
            declarations = [declaration.removeprefix("const ") for declaration in declarations]
        return f"{self.returns} {prefix}{self.name}({', '.join(declarations) or 'void'})"

    def handled(self) -> list[Parameter]:
        """The parameters that are not absorbed into a buffer."""
        absorbed = {name for p in self.parameters for name in p.arguments[: self.kind(p).absorbs]}
        return [p for p in self.parameters if p.name not in absorbed]

    def passed(self) -> list[Parameter]:
        """A collective's plan stands for its communicator and for what its mode adds."""
        in_plan = ["comm", *(p.kind for p in ADDED_PARAMETERS[self.mode])]
        used = [p for p in self.handled() if "unused" not in p.arguments]
        return [p for p in used if not self.collective or p.kind not in in_plan]


def forms(function: Function) -> Iterator[Form]:
    has_large = any(KINDS[p.kind].large for p in function.parameters)
    has_large &= "removed" not in function.options
    for mode in Mode if "collective" in function.options else [Mode.BLOCKING]:
        for large in [False, True] if has_large else [False]:
            yield Form(function, large, mode)


def work_prototype(function: Function) -> str:
    form = Form(function)
    kinds = [form.kind(p) for p in form.passed()]
    types = [kind.passed_as or kind.declaration.replace("@", "") for kind in kinds]
    if form.agrees:
        types.append("int")
    if form.collective:
        return f"void {form.work}({', '.join(['weft_plan *', *types])});"
    return f"{form.returns} {form.work}({', '.join(types) or 'void'});"


def work_definition(function: Function) -> str:
    """The work of a function whose row has a body."""
    form = Form(function)
    kinds = {p.name: form.kind(p) for p in form.passed()}
    declarations = [
        f"{kind.passed_as} {name}" if kind.passed_as else kind.declaration.replace("@", name)
        for name, kind in kinds.items()
    ]
    ending = [] if function.body[-1].startswith("return") else ["return MPI_SUCCESS;"]
    head = f"static inline {form.returns} {form.work}({', '.join(declarations) or 'void'})"
    return definition(head, function.body + ending)


def checks(form: Form) -> Iterator[str]:
    def place(parameter: Parameter) -> int:
        kind = parameter.kind
        return CHECKED_FIRST.index(kind) if kind in CHECKED_FIRST else len(CHECKED_FIRST)

    for parameter in sorted(form.handled(), key=place):
        options = [OPTIONS[a] for a in parameter.arguments if a in OPTIONS]
        condition = " && ".join(["!error", *(o.only_if for o in options if o.only_if)])
        for check in filter(None, [form.kind(parameter).check, *(o.check for o in options)]):
            yield fill(f"if ({condition}) error = {check};", parameter)
        if form.agrees and parameter == form.parameters[0]:
            yield "weft_keep_first(&error, weft_take_deferred_error());"


def work(form: Form) -> list[str]:
    values = [fill(form.kind(p).value, p) for p in form.passed()]
    if "passes" in form.function.options:
        values.insert(0, form.function.options["passes"])
    if form.agrees:
        usable = f"{form.parameters[0].name}_"
        call = f"if ({usable}) error = {form.work}({', '.join([*values, 'error'])});"
        return [checked.before_agreeing(form.function, usable), call]
    if not form.collective:
        call = f"if (!error) error = {form.work}({', '.join(values)});"
        return [checked.before(form.function), call]
    if form.mode != Mode.BLOCKING:
        last = (
            "request_ = weft_plan_launch(plan)"
            if form.mode == Mode.NONBLOCKING
            else "error = weft_plan_keep(plan, &request_)"
        )
        return [
            "weft_plan *plan = NULL;",
            "if (!error) error = weft_plan_record(comm_, &plan);",
            checked.collective(form.function, "plan"),
            f"if (!error) {form.work}({', '.join(['plan', *values])});",
            f"if (!error) {last};",
        ]
    return [
        "weft_plan plan;",
        "if (!error) error = weft_plan_begin(&plan, comm_);",
        checked.collective(form.function, "&plan"),
        f"if (!error) {form.work}({', '.join(['&plan', *values])});",
        "if (!error) error = weft_plan_finish(&plan);",
    ]


def body(form: Form) -> list[str]:
    if "returns" in form.function.options:
        return [f"return {form.work}({', '.join(p.name for p in form.parameters)});"]
    when = "_anytime" if "anytime" in form.function.options else ""
    objects = (f"weft_object_in({p.name}_)" for p in form.parameters if p.kind in HANDLER_KINDS)
    handler = next(objects, "NULL")
    enter, leave = f'weft_enter{when}("{form.name}")', f"weft_leave{when}({handler}, error)"
    if "tool" in form.function.options:
        enter, leave = "weft_enter_tool()", "weft_leave_tool(error)"
    return [
        *(fill(form.kind(p).local, p) for p in form.handled()),
        f"int error = {enter};",
        *checks(form),
        *work(form),
        *(fill(form.kind(p).after, p) for p in form.handled()),
        *(checked.made(form.function, p) for p in form.handled()),
        f"return {leave};",
    ]


def profiled_alias(name: str, signature: str) -> str:
    return f'WEFT_EXPORT __attribute__((weak, alias("P{name}"))) {signature};\n'


def entry_point(form: Form) -> str:
    """The PMPI_ function, and the MPI_ name for it, which a profiler may replace."""
    flat = "WEFT_FLATTEN " if form.is_flat else ""
    alias = profiled_alias(form.name, form.signature(""))
    return definition(f"WEFT_EXPORT {flat}{form.signature('P')}", body(form)) + alias
