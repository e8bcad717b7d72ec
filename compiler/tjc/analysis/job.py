"""Checks one job."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

from tjc.analysis.contexts import ContextChecker
from tjc.analysis.declarations import UNKNOWN_SCHEMA, columns_of, is_unknown
from tjc.analysis.graph import Edge, Graph, LinkKind, Node
from tjc.analysis.observations import Observations
from tjc.analysis.python_code import JOB_NAMES, JOB_VALUES
from tjc.analysis.reloading import reload_depths
from tjc.analysis.routines import check_reached
from tjc.analysis.scope import Scope
from tjc.analysis.settings import check_settings
from tjc.analysis.site import UNKNOWN_PORT, Site
from tjc.analysis.stale_reads import refuse_stale_reads
from tjc.analysis.subjobs import Layout
from tjc.analysis.supervision import (
    OWN_OPTIONS,
    check_common_options,
    drain_rejects,
    skips_bad_rows,
    take_common_options,
)
from tjc.analysis.triggers import check_trigger
from tjc.components.catchers import caught_events
from tjc.components.declaration import (
    ERROR_MESSAGE,
    Input,
)
from tjc.diagnostics import closest, suggestion
from tjc.functions.conversions import literal
from tjc.ir import jobs, types
from tjc.ir.actions import Invoke
from tjc.ir.expressions import (
    POISON,
    ContextVariable,
    Expr,
    Global,
    JobValue,
    Literal,
    OnNone,
    Shared,
    Spelling,
    call,
)
from tjc.ir.operators import Port
from tjc.ir.types import Column, Schema, Type
from tjc.source import Span
from tjc.syntax import tree
lazy from tjc.analysis.program import Namespace

ANY_GLOBAL = Spelling(
    "globalMap.get(a)", impure=True, on_none=OnNone.CALLED, shares=Shared.GLOBAL_MAP
)


class JobChecker:
    option_names: Collection[str] = ()  # Of a joblet that is checked by itself.

    def __init__(self, syntax: tree.Job, namespace: Namespace) -> None:
        self.syntax, self.namespace, self.report = syntax, namespace, namespace.report
        self.name, self.routines = syntax.name.text, namespace.routines
        self.contexts = ContextChecker(
            self.name, self.report, self.routines, self.may_be_skipped
        )
        self.lacks_context = namespace.may_have_lost_context(syntax)
        blocks = self._context_blocks()
        self.contexts.is_incomplete = self.lacks_context
        self.context = self.contexts.check(blocks)
        self.context_names = self.context.variables.keys()
        self.globals = self._globals()
        chains = [it for it in syntax.statements if isinstance(it, tree.Chain)]
        self.graph = Graph(chains, self.report, self.may_be_skipped)
        self.common = {it: take_common_options(it) for it in self.graph.nodes.values()}
        self.options: dict[str, dict[str, Expr]] = {}  # The common ones, by component.
        self.after_flow: dict[str, Invoke] = {}
        self.collectors: dict[str, Invoke] = {}
        self.row_order = self.graph.in_row_order()
        self.layout = Layout(
            self.graph, self.row_order or list(self.graph.nodes.values())
        )
        self.sites: dict[Node, Site | None] = {}
        self.children: list[jobs.Job] = []
        self.buffer: tuple[Schema, Span] | None = None
        self.keys_read: dict[str | None, Span] = {}  # None stands for a computed key.
        self.keys_written: set[str] = set()
        self.checks: list[Expr] = []
        self.packages: set[str] = set()
        self.opens_transactions = False
        if isinstance(self.report, Observations):
            self.report.jobs[syntax.span] = self

    def _context_blocks(self) -> list[tree.ContextBlock]:
        blocks = []
        for statement in self.syntax.statements:
            if isinstance(statement, tree.ContextBlock):
                blocks.append(statement)
            elif isinstance(statement, tree.UseContext):
                group = self.namespace.find(
                    statement.name, tree.ContextGroup, "context"
                )
                self.lacks_context |= group is None
                blocks += [group.block] if group and group.block not in blocks else []
        return blocks

    def _globals(self) -> dict[str, Column]:
        blocks = [
            it.keys for it in self.syntax.statements if isinstance(it, tree.Globals)
        ]
        merged = tree.Record(
            self.syntax.span, tuple(e for b in blocks for e in b.entries)
        )
        return {
            column.name: column for column in columns_of(merged, "key", self.report)
        }

    # What expressions see

    @property
    def names(self) -> list[str]:
        return [*JOB_NAMES, *self.routines, *self.graph.nodes]

    def may_be_skipped(self, name: str) -> bool:
        return self.namespace.may_be_skipped(name)

    def job_value(self, name: tree.Name) -> Expr | None:
        return JobValue(types.STR, name.text) if name.text in JOB_VALUES else None

    def context_variable(self, name: tree.Name) -> Expr:
        if variable := self.context.variables.get(name.text):
            default = variable.values.get(jobs.DEFAULT_ENVIRONMENT)
            unset = not variable.type.optional and not isinstance(default, Literal)
            return ContextVariable(variable.type, name.text, unset)
        return self.contexts.context_variable(name)

    def global_value(self, key: tree.Node, value: Expr) -> Expr:
        if not isinstance(value, Literal):
            self.keys_read[None] = key.span
            return call(ANY_GLOBAL, types.OBJECT, value)
        name = str(value.value)
        if value.type.unknown:
            return POISON
        self.keys_read.setdefault(name, key.span)
        if declared := self.globals.get(name):
            return Global(declared.type, name, not declared.type.optional)
        if self.may_be_skipped(name):
            return POISON
        return Global(
            self._variable_keys(name).get(name, types.OBJECT).or_none(), name, False
        )

    def _variable_keys(self, prefixed: str) -> dict[str, Type]:
        """The keys of the components whose names start the given key."""
        keys: dict[str, Type] = {}
        for mark in re.finditer(r"[_.]", prefixed[:1000]):
            if (owner := prefixed[: mark.start()]) in self.graph.nodes:
                keys.update((self.variables_of(owner) or {}).values())
        return keys

    def variables_of(self, component: str) -> dict[str, tuple[str, Type]] | None:
        """Each variable's globalMap key and type, or None if they cannot be known."""
        node = self.graph.nodes[component]
        if not node.declaration:
            return None
        declared = (*node.declaration.variables, ERROR_MESSAGE)
        found = {it.name: (f"{component}_{it.name}", it.type) for it in declared}
        if node.declaration.adds_variables:
            site = self.site(node)
            if site is None or (site.is_fed and is_unknown(site.source.schema)):
                return None
            found |= site.variables
        return found

    def component_variable(
        self, owner: tree.Name, name: tree.Name, reader: str
    ) -> Expr | None:
        node = self.graph.nodes.get(owner.text)
        if not node:
            return None
        known = self.variables_of(owner.text)
        if known is None:
            if self._is_being_checked(node):
                message = f"`{owner.text}` has no variables yet at this point"
                self.report.error(owner.span, message, "use them in what it iterates")
            return POISON
        if name.text not in known:
            hint = suggestion(name.text, known)
            if reader and node.row_ports and not closest(name.text, known):
                hint = f"a column of the incoming row is `row.{name.text}`; {hint}"
            message = f"`{owner.text}` has no variable `{name.text}`"
            self.report.error(name.span, message, hint)
            return POISON
        if reader:
            self._refuse_early_total(node, name, self.graph.nodes[reader])
        key, kind = known[name.text]
        self.keys_read.setdefault(key, name.span)
        return Global(kind, key, not kind.optional)

    def _refuse_early_total(self, owner: Node, name: tree.Name, reader: Node) -> None:
        assert owner.declaration
        totals = [it.name for it in owner.declaration.variables if it.counts]
        if (
            name.text in totals
            and self.layout.start[owner] is self.layout.start[reader]
        ):
            message = f"`{name.text}` is known only when this flow has ended"
            hint = "read it later; to number rows, use sequence()"
            self.report.error(name.span, message, hint)

    # What components see

    def site(self, node: Node) -> Site | None:
        """None if the component is unknown, or is still being checked."""
        if node not in self.sites and node.declaration:
            self.sites[node] = None
            fed = node.edges_in(LinkKind.ROWS)
            expects_rows = node.declaration.input is Input.REQUIRED or (
                node.declaration.input is Input.OPTIONAL
                and self.graph.is_doubtful(node)
            )
            source = (
                self.port(fed[0]) if fed else UNKNOWN_PORT if expects_rows else None
            )
            site = Site(self, node, source)
            skipping = skips_bad_rows(self.common[node])
            site.skips_bad_rows = bool(skipping)
            node.declaration.lower(site)
            if skipping:
                drain_rejects(site, skipping)
            self.sites[node] = site
        return self.sites.get(node)

    def port(self, edge: Edge) -> Port:
        self._refuse_circular(edge.source)
        site = self.site(edge.source)
        return site.ports.get(edge.port, UNKNOWN_PORT) if site else UNKNOWN_PORT

    def _is_being_checked(self, node: Node) -> bool:
        """False throughout a job with a cycle of links, which is already reported."""
        return bool(self.row_order) and node in self.sites and not self.sites[node]

    def _refuse_circular(self, node: Node) -> None:
        if self._is_being_checked(node):
            message = f"the columns of `{node.name}` depend on its own rows"
            hint = "use a tFlowToIterate's variables only in what it iterates"
            self.report.error(node.syntax.kind.span, message, hint)

    def buffer_schema(self) -> Schema | None:
        """The columns of the job's buffer, or None if nothing fills it."""
        if not self.buffer and (filler := self._first_filler):
            self._refuse_circular(filler)
            self.site(filler)
        if self.buffer:
            return self.buffer[0]
        is_doubtful = self._first_filler or self.may_be_skipped("tBufferOutput")
        return UNKNOWN_SCHEMA if is_doubtful else None

    @cached_property
    def _first_filler(self) -> Node | None:
        """The first tBufferOutput whose columns don't come from the buffer itself."""
        from_buffer: set[Node] = set()
        for node in self.row_order or self.graph.nodes.values():
            feeds = node.edges_in(LinkKind.ROWS, LinkKind.LOOKUP)
            is_fed_by_buffer = any(edge.source in from_buffer for edge in feeds)
            if node.kind == "tBufferInput" or is_fed_by_buffer:
                from_buffer.add(node)
            elif node.kind == "tBufferOutput":
                return node
        return None

    # The whole

    def check(self) -> jobs.Job:
        settings = check_settings(self)
        nodes = self.row_order or list(self.graph.nodes.values())
        # A tMap checks the lookups that it reloads, once it knows the types of their keys.
        depths = reload_depths(self.layout)
        for node in sorted(nodes, key=depths.__getitem__):
            self.site(node)
        triggers = {
            edge: check_trigger(edge, self.layout.start[edge.target].name, Scope(self))
            for edge in self.graph.edges
            if edge.kind in (LinkKind.TRIGGER, LinkKind.ITERATE)
        }
        for node, given in self.common.items():
            self.options[node.name] = (
                check_common_options(self, node, given) if given else {}
            )
        self._warn_of_unset_keys()
        catchers: dict[str, tuple[str, ...]] = {}
        for node in self.graph.nodes.values():
            for kind in caught_events(node):
                catchers[kind] = (*catchers.get(kind, ()), self.layout.start[node].name)
        caught = {start for starts in catchers.values() for start in starts}
        roots = [it for it in self.layout.untriggered() if it.name not in caught]
        prejobs = [node.name for node in roots if node.kind == "tPrejob"]
        postjobs = [node.name for node in roots if node.kind == "tPostjob"]
        others = [it.name for it in roots if it.kind not in ("tPrejob", "tPostjob")]
        components = {
            name: jobs.Component(
                name,
                node.kind,
                node.span,
                bool(node.declaration and node.declaration.ends_job),
            )
            for name, node in self.graph.nodes.items()
        }
        job = jobs.Job(
            self.name,
            self.syntax.name.span,
            str(settings.get("engine") or "") or None,
            str(settings.get("default_env") or jobs.DEFAULT_ENVIRONMENT),
            self.context,
            components,
            tuple(map(_link, self.graph.edges)),
            (
                {}
                if self.report.failed
                else self.layout.subjobs(self._work, self._detailed, triggers)
            ),
            (*prejobs, *others),
            tuple(postjobs),
            self.buffer_schema(),
            tuple(dict.fromkeys(self.children)),
            {name: routines.file for name, routines in self.routines.items()},
            self.name,
            settings,
            catchers,
            tuple(self.checks),
            frozenset(self.packages),
            self.opens_transactions,
        )
        refuse_stale_reads(job, self.layout)
        if self.routines:
            check_reached(job.expressions, self.routines, self.report)
        return job

    @cached_property
    def _words_in_code(self) -> set[str]:
        words: set[str] = set()
        for node in self.graph.nodes.values():
            if node.kind.startswith("tPython"):
                words.update(re.findall(r"\w+", node.span.text))
        return words

    @cached_property
    def _totals_in_code(self) -> set[str]:
        """`NB_LINE` for code that has `orders.NB_LINE` or `"orders_NB_LINE"`."""
        found = (re.search(r"NB_\w+", word) for word in self._words_in_code)
        return {total[0] for total in found if total}

    def _warn_of_unset_keys(self) -> None:
        if "globalMap" in self._words_in_code or self.report.failed:
            return
        for key, span in self.keys_read.items():
            if key is None or key in self.keys_written:
                continue
            if key not in (variables := self._variable_keys(key)):
                message = f"nothing in this job sets globalMap[{key!r}]"
                meant = closest(key, sorted([*self.keys_written, *variables]))
                hint = f"did you mean `{meant}`?" if meant else "use tSetGlobalVar"
                self.report.warning(span, message, hint)

    def _work(self, members: list[Node]) -> jobs.Work:
        sites = [site for node in members if (site := self.sites[node])]
        if sites[0].work:
            return sites[0].work
        senders = [
            target.senders[edge]
            for edge in self.layout.gathering.edges
            if edge.source in members and (target := self.sites[edge.target])
        ]
        return jobs.Flow(
            (*(operator for site in sites for operator in site.operators), *senders),
            tuple(counter for site in sites for counter in self._counters(site)),
        )

    def _detailed(self, step: jobs.Step) -> jobs.Step:
        names = step.components
        return replace(
            step,
            limits={
                k: v
                for k, v in self.options[step.start].items()
                if k not in OWN_OPTIONS
            },
            timed=tuple(
                it for it in names if self.options[it].get("stats") == literal(True)
            ),
            reports=tuple(self.after_flow[it] for it in names if it in self.after_flow),
            collects=self.collectors.get(step.start),
        )

    def _counters(self, site: Site) -> Iterator[tuple[str, Port]]:
        """Rows are counted only where something may read the count."""
        assert site.node.declaration
        ports = {**site.ports, "input": site.source}
        for variable in site.node.declaration.variables:
            key = f"{site.name}_{variable.name}"
            is_read = key in self.keys_read or None in self.keys_read
            if variable.counts in ports and (
                is_read or variable.name in self._totals_in_code
            ):
                yield key, ports[variable.counts]


def _link(edge: Edge) -> jobs.Link:
    is_lookup = edge.kind is LinkKind.LOOKUP
    return jobs.Link(edge.source.name, edge.port, edge.target.name, is_lookup)
