"""Gives a construct the signature `(scope, id, **options)`, with its options checked first."""

import atexit
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, NoReturn, ParamSpec, TypeVar, cast

from constructs import Construct

from kubesynth.core.file_names import name_problem
from kubesynth.core.options import Options, check_options
from kubesynth.core.secret_check import ComponentOptions
from kubesynth.errors import InputError, Problem, SharedWarnings, warn

if TYPE_CHECKING:
    from kubesynth.project import Project

P = ParamSpec("P")
OptionsT = TypeVar("OptionsT", bound=Options)
ConstructT = TypeVar("ConstructT", bound=Construct)

Placer = Callable[[Problem], Problem]

_placer: ContextVar[Placer | None] = ContextVar("placer", default=None)
_PROJECT = "_kubesynth_project"
_ROOT = "_kubesynth_root"
_BY_USER = "_kubesynth_placed_by_user"
_WARNINGS = "_kubesynth_warnings"
_REFUSED = "_kubesynth_refused"
_INTERNAL_FRAME = re.compile(r"(kubesynth|jsii)\.")


def takes_options(
    model: Callable[P, OptionsT],
) -> Callable[
    [Callable[[ConstructT, Construct, str, OptionsT], None]],
    Callable[Concatenate[ConstructT, Construct, str, P], None],
]:
    """Decorate `__init__(self, scope, id, options)`. Type checkers see the model's own fields."""
    model_class = cast(type[OptionsT], model)

    def decorate(build: Callable[[ConstructT, Construct, str, OptionsT], None]) -> Any:
        def __init__(
            self: ConstructT, scope: Construct, id: str, _options: object = None, **raw: object
        ) -> None:
            vars(self)[_BY_USER] = not isinstance(_options, model_class)
            options, problems = _checked(model_class, _options, raw)
            if wrong_id := _id_problem(scope, id):
                options, problems = None, [Problem((), wrong_id), *problems]
            problems = problems_at(scope, id, problems)
            if options is None:
                _defer(self, scope, [problem for problem in problems if not problem.warning])
                return
            for problem in problems:
                warn_once(scope, problem, getattr(options, "cluster_name", None))
            if isinstance(options, ComponentOptions) and (project := project_of(scope)):
                project.cleared_texts |= options.cleared_texts()
                if placed_by_user(self) and options.target(None):  # A file has checked its own.
                    name = f"{scope.node.path}/{id}".lstrip("/")
                    clashes = list(options.take_target(None, name, project.targets))
                    project.problems.extend(problems_at(scope, id, clashes))
            try:
                build(self, scope, id, options)
            except InputError as error:
                _defer(self, scope, problems_at(scope, id, error.problems))

        __init__.__doc__ = build.__doc__ or inspect.getdoc(model_class)
        return __init__

    return decorate


def with_options(
    construct: Callable[..., ConstructT], scope: Construct, id: str, options: Options
) -> ConstructT:
    """Build a construct from options that are checked already, so that nothing is said twice."""
    return construct(scope, id, options)


def placed_by_user(construct: Construct) -> bool:
    """Whether an app called this `takes_options` constructor, and not `with_options`."""
    return bool(vars(construct).get(_BY_USER))


def check_place(construct: Construct, scope: Construct, id: str) -> None:
    """Check the scope and id of a construct, unless `takes_options` has."""
    if _BY_USER in vars(construct):
        return
    if wrong_id := _id_problem(scope, id):
        raise InputError(problems_at(scope, id, [Problem((), wrong_id)]))
    if _REFUSED in vars(scope):
        raise InputError(vars(scope)[_REFUSED])


def refuse(construct: Construct, problems: Sequence[Problem]) -> None:
    """Report the mistakes of a construct that is in the tree, with those of the whole project."""
    scope = cast(Construct, construct.node.scope)
    _defer(construct, scope, problems_at(scope, construct.node.id, problems))


def warn_once(scope: Construct, problem: Problem, cluster_name: object = None) -> None:
    """A Project prints its warnings when it renders, each with all the clusters that have it.

    The end of a user's own App can't be known, so there the first prints at once, and the
    names of the others at the exit.
    """
    if project := project_of(scope):
        project.warnings.add(problem, alias=cluster_name)
        return
    root = vars(_root_of(scope))
    if _WARNINGS not in root:
        root[_WARNINGS] = SharedWarnings()
        atexit.register(root[_WARNINGS].print_repeats)
    if root[_WARNINGS].add(problem, alias=cluster_name):
        warn(problem)


def attach_project(root: Construct, project: "Project") -> None:
    setattr(root, _PROJECT, project)


def project_of(scope: Construct) -> "Project | None":
    """The Project that owns the scope, or None in a user's own App."""
    return cast("Project | None", vars(_root_of(scope)).get(_PROJECT))


def _root_of(scope: Construct) -> object:
    """Remembered, since it never changes and asking costs two calls into Node.js."""
    if _ROOT not in vars(scope):
        vars(scope)[_ROOT] = scope.node.root
    return vars(scope)[_ROOT]


def caller_location() -> str:
    """The line of the user's app that led here, or nothing if the command built the construct."""
    frame = sys._getframe().f_back
    while frame and _INTERNAL_FRAME.match(frame.f_globals.get("__name__", "")):
        if frame.f_globals["__name__"] == "kubesynth.cli.source":
            return ""
        frame = frame.f_back
    if frame is None:
        return ""
    file = frame.f_code.co_filename.removeprefix(f"{Path.cwd()}{os.sep}")
    return f"{file}:{frame.f_lineno}"


@contextmanager
def placing_with(placer: Placer) -> Iterator[None]:
    """While a config file's constructs are built, it knows the line of each option."""
    token = _placer.set(placer)
    try:
        yield
    finally:
        _placer.reset(token)


def placer_for(construct: Construct) -> Placer:
    """Places a problem with the construct's options that only shows at synth time."""
    parents, location = construct.node.path.split("/"), caller_location()
    return _placer.get() or (lambda problem: replace(problem.under(*parents), location=location))


def _checked(
    model: type[OptionsT], third: object, keywords: dict[str, object]
) -> tuple[OptionsT | None, list[Problem]]:
    """Options come as keywords, or in a mapping after the id, as other CDK languages have it."""
    if isinstance(third, model):
        return third, []
    if not isinstance(third, Mapping | None):
        kind = type(third).__name__
        return None, [Problem((), f"the third argument is a {kind}; give options as name=value")]
    if twice := [name for name in keywords if name in (third or {})]:
        message = "is both in the mapping and a keyword; remove one"
        return None, [Problem((name,), message) for name in twice]
    return check_options(model, {**(third or {}), **keywords})


def _id_problem(scope: Construct, id: str) -> str | None:
    if not isinstance(scope, Construct):
        raise InputError(
            f"{caller_location()} {id}: the scope is a {type(scope).__name__}, not a construct; "
            "pass project.terraform for a stack, or project.cluster(name) for a chart"
        )
    if problem := name_problem(id):
        return problem
    if scope.node.try_find_child(id) is not None:
        return f"the id {id!r} is taken in this scope; choose another"
    return None


def problems_at(scope: Construct, id: str, problems: Sequence[Problem]) -> list[Problem]:
    """The problems under the construct's path, and at the line of the app that builds it."""
    if not problems:
        return []
    location = caller_location()
    parents = [*filter(None, scope.node.path.split("/")), str(id)]
    return [p if p.location else replace(p.under(*parents), location=location) for p in problems]


def _defer(construct: Construct, scope: Construct, problems: list[Problem]) -> None:
    """Let the app go on to its other constructs, so that `synth` can report all errors at once."""
    project = project_of(scope)
    if project is None:
        raise InputError(problems) from None
    project.problems.extend(problems)
    vars(construct)[_REFUSED] = project.problems
    if "__jsii_ref__" not in vars(construct):
        Construct.__init__(construct, scope, f"unbuilt-{len(project.problems)}")

    def missing_child(_: Construct, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        raise InputError(project.problems)

    kind = type(construct)
    construct.__class__ = type(kind.__name__, (kind,), {"__getattr__": missing_child})
